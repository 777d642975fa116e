#include <linux/fs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/kernel.h"
#include "plan/syscall_table.h"

// A supervisor that has been taken over can start no program and no process, mount nothing, and type into no terminal.
// It can trace nothing, but for an agent.
namespace sbx {

std::vector<SyscallRule> supervisor_syscall_rules(SupervisorRole role) {
  std::vector<SyscallRule> rules;
  const auto allow = [&](std::initializer_list<int> numbers, const ArgumentTests& tests = {}) {
    for (const int number : numbers) {
      if (number >= 0) rules.push_back({number, SCMP_ACT_ALLOW, tests});
    }
  };

  // The C library, and its threads.
  allow({SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_futex, SYS_set_robust_list, SYS_rseq,
         SYS_sched_getaffinity, SYS_sched_yield, SYS_getrandom, SYS_exit, SYS_exit_group, SYS_restart_syscall});
  allow({SYS_clone}, {argument::has(0, CLONE_THREAD)});

  // Waiting, time and its own signals.
  allow({SBX_OLD_CALL(poll), SYS_ppoll, SYS_epoll_create1, SYS_epoll_ctl, SBX_OLD_CALL(epoll_wait), SYS_epoll_pwait,
         SYS_clock_gettime, SYS_clock_nanosleep, SYS_timer_create, SYS_timer_settime, SYS_timer_delete, SYS_signalfd4,
         SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigtimedwait, SYS_sigaltstack});

  // Descriptors.
  allow({SYS_read, SYS_pread64, SYS_write, SYS_pwrite64, SYS_writev, SYS_lseek, SYS_close, SYS_close_range, SYS_dup,
         SBX_OLD_CALL(dup2), SYS_dup3, SYS_fcntl, SYS_flock, SYS_pipe2, SYS_memfd_create, SYS_sendfile});
  for (const uint64_t request : std::initializer_list<uint64_t>{
           SECCOMP_IOCTL_NOTIF_RECV, SECCOMP_IOCTL_NOTIF_SEND, SECCOMP_IOCTL_NOTIF_ID_VALID, SECCOMP_IOCTL_NOTIF_ADDFD,
           seccomp::set_listener_flags, TCGETS, terminal::get_attributes, TIOCGPTPEER, FIOASYNC, FS_IOC_GETFLAGS,
           FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FICLONE}) {
    allow({SYS_ioctl}, {argument::equals(1, request)});
  }

  // Looking at files, and changing them for the command. Landlock says where.
  allow({SBX_OLD_CALL(open), SYS_openat, SYS_openat2, SBX_OLD_CALL(stat), SYS_fstat, SYS_newfstatat, SYS_statx,
         SYS_statfs, SYS_fstatfs, SBX_OLD_CALL(access), SYS_faccessat, SYS_faccessat2, SBX_OLD_CALL(readlink),
         SYS_readlinkat, SYS_getdents64, SYS_fgetxattr, SYS_chdir, SYS_fchdir, SYS_umask});
  allow({SYS_mkdirat, SYS_mknodat, SYS_symlinkat, SYS_linkat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_truncate,
         SYS_ftruncate, SBX_OLD_CALL(chmod), SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat,
         SYS_setxattr, SYS_removexattr});

  // Sockets and System V objects, for the command.
  allow({SYS_socket, SYS_socketpair, SYS_bind, SYS_listen, SYS_accept4, SYS_connect, SYS_shutdown, SYS_sendto,
         SYS_sendmsg, SYS_recvfrom, SYS_recvmsg, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt});
  allow({SYS_shmget, SYS_shmctl, SYS_semget, SYS_semctl, SYS_msgget, SYS_msgctl});

  // The command's processes. Landlock keeps these from reaching into any other.
  allow({SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_open, SYS_pidfd_getfd, SYS_kill, SYS_tgkill, SYS_wait4,
         SYS_getpid, SYS_gettid, SYS_getsid, SYS_geteuid});
  // To redirect an agent's exec, and to let go of a child that asked to be traced.
  for (const uint64_t request : {PTRACE_SEIZE, PTRACE_INTERRUPT, PTRACE_GETREGSET, PTRACE_SETREGSET, PTRACE_DETACH}) {
    if (request == PTRACE_DETACH || role == SupervisorRole::agent) allow({SYS_ptrace}, {argument::exactly(0, request)});
  }
  allow({SYS_prlimit64}, {argument::exactly(1, RLIMIT_LOCKS)});  // the mark of a subtree
  allow({SYS_prlimit64}, {argument::exactly(0, 0)});
  allow({SYS_prlimit64}, {argument::exactly(2, 0)});
  return rules;
}

}  // namespace sbx
