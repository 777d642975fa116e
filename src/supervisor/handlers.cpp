#include "supervisor/handlers.h"

#include <fcntl.h>

#include <algorithm>

#include "base/kernel.h"

namespace sbx {

void modernize(seccomp_data& call) {
  const auto become = [&call](int number, std::initializer_list<uint64_t> arguments) {
    call.nr = number;
    std::ranges::copy(arguments, std::begin(call.args));
  };
  const auto [a, b, c, d, e, f] = call.args;
  switch (call.nr) {
    case SYS_renameat: return become(SYS_renameat2, {a, b, c, d, 0});
    case SYS_fchmodat: return become(syscall_number::fchmodat2, {a, b, c, 0});
    default: break;
  }
#ifdef __x86_64__
  constexpr auto here = static_cast<uint64_t>(AT_FDCWD);
  switch (call.nr) {
    case SYS_open: return become(SYS_openat, {here, a, b, c});
    case SYS_creat: return become(SYS_openat, {here, a, O_CREAT | O_WRONLY | O_TRUNC, b});
    case SYS_mkdir: return become(SYS_mkdirat, {here, a, b});
    case SYS_mknod: return become(SYS_mknodat, {here, a, b, c});
    case SYS_symlink: return become(SYS_symlinkat, {a, here, b});
    case SYS_link: return become(SYS_linkat, {here, a, here, b, 0});
    case SYS_unlink: return become(SYS_unlinkat, {here, a, 0});
    case SYS_rmdir: return become(SYS_unlinkat, {here, a, AT_REMOVEDIR});
    case SYS_rename: return become(SYS_renameat2, {here, a, here, b, 0});
    case SYS_chmod: return become(syscall_number::fchmodat2, {here, a, b, 0});
    case SYS_chown: return become(SYS_fchownat, {here, a, b, c, 0});
    case SYS_lchown: return become(SYS_fchownat, {here, a, b, c, AT_SYMLINK_NOFOLLOW});
    case SYS_utimes: return become(SYS_futimesat, {here, a, b});
    case SYS_utime: return become(SYS_utime, {here, a, b});
    default: break;
  }
#endif
}

Handler handler_for(int number) {
  switch (number) {
    case SYS_openat:
    case SYS_openat2: return open_file;
    case SYS_flock: return take_lock;
    case SYS_fcntl:
      return [](Call& call, Sandbox& sandbox) {
        const bool locks = call.integer(1) == F_OFD_SETLK || call.integer(1) == F_OFD_SETLKW;
        return locks ? take_lock(call, sandbox) : reach_process(call, sandbox);
      };
    case SYS_mkdirat: return make_directory;
    case SYS_mknodat: return make_node;
    case SYS_symlinkat: return make_symlink;
    case SYS_linkat: return make_link;
    case SYS_unlinkat: return remove_entry;
    case SYS_renameat2: return rename_entry;
    case SYS_fchmod:
    case syscall_number::fchmodat2: return change_mode;
    case SYS_fchown:
    case SYS_fchownat: return change_owner;
#ifdef __x86_64__
    case SYS_utime:
    case SYS_futimesat:
#endif
    case SYS_utimensat: return change_times;
    case SYS_truncate: return change_size;
    case SYS_setxattr:
    case SYS_lsetxattr:
    case SYS_fsetxattr:
    case SYS_removexattr:
    case SYS_lremovexattr:
    case SYS_fremovexattr: return change_attribute;
    case SYS_ioctl: return control_file;
    case SYS_socket: return make_socket;
    case SYS_socketpair: return make_socket_pair;
    case SYS_bind: return bind_socket;
    case SYS_listen: return listen_on_socket;
    case SYS_connect: return connect_socket;
    case SYS_sendto: return send_datagram;
    case SYS_kill: return send_signal;
    case SYS_pidfd_send_signal: return signal_descriptor;
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case SYS_setpriority:
    case SYS_ioprio_set:
    case SYS_prlimit64:
    case SYS_sched_setaffinity:
    case SYS_sched_setscheduler:
    case SYS_sched_setparam:
    case SYS_sched_setattr: return reach_process;
    case SYS_shmget:
    case SYS_shmat:
    case SYS_shmctl:
    case SYS_semget:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_semctl:
    case SYS_msgget:
    case SYS_msgsnd:
    case SYS_msgrcv:
    case SYS_msgctl: return [](Call& call, Sandbox& sandbox) { return sandbox.ipc.answer(call); };
#ifdef __x86_64__
    case SYS_fork:
    case SYS_vfork:
#endif
    case SYS_clone: return start_process;
    case SYS_rt_sigaction: return handle_children;
    case SYS_execve:
    case SYS_execveat: return [](Call& call, Sandbox& sandbox) { return sandbox.exec.answer(call); };
    case SYS_prctl: return answer_inquiry;
    default: return nullptr;
  }
}

}  // namespace sbx
