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

const TrappedCall* find_trap(const std::vector<TrappedCall>& traps, const seccomp_data& call) {
  const auto passes = [&](const ArgumentTest& test) {
    return test.passes(call.args[test.argument]);
  };  // NOLINT(*-array-index)
  for (const TrappedCall& trap : traps) {
    if (trap.number == call.nr && std::ranges::all_of(trap.tests, passes)) return &trap;
  }
  return nullptr;
}

bool may_run_beside_others(Handler handler) {
  return contains(std::array{Handler::open_file, Handler::make_directory, Handler::make_symlink, Handler::make_link,
                             Handler::remove_entry, Handler::rename_entry, Handler::change_mode, Handler::change_owner,
                             Handler::change_times},
                  handler);
}

Reply dispatch(Handler handler, Call& call, Sandbox& sandbox) {
  switch (handler) {
    case Handler::open_file: return open_file(call, sandbox);
    case Handler::take_lock: return take_lock(call, sandbox);
    case Handler::overhear_error: return sandbox.errors.overhear(call);
    case Handler::make_directory: return make_directory(call, sandbox);
    case Handler::make_node: return make_node(call, sandbox);
    case Handler::make_symlink: return make_symlink(call, sandbox);
    case Handler::make_link: return make_link(call, sandbox);
    case Handler::remove_entry: return remove_entry(call, sandbox);
    case Handler::rename_entry: return rename_entry(call, sandbox);
    case Handler::change_mode: return change_mode(call, sandbox);
    case Handler::change_owner: return change_owner(call, sandbox);
    case Handler::change_times: return change_times(call, sandbox);
    case Handler::change_size: return change_size(call, sandbox);
    case Handler::change_attribute: return change_attribute(call, sandbox);
    case Handler::change_flags: return change_flags(call, sandbox);
    case Handler::open_terminal_peer: return open_terminal_peer(call, sandbox);
    case Handler::make_socket: return make_socket(call, sandbox);
    case Handler::make_socket_pair: return make_socket_pair(call, sandbox);
    case Handler::bind_socket: return bind_socket(call, sandbox);
    case Handler::listen_on_socket: return listen_on_socket(call, sandbox);
    case Handler::connect_socket: return connect_socket(call, sandbox);
    case Handler::send_datagram: return send_datagram(call, sandbox);
    case Handler::send_signal: return send_signal(call, sandbox);
    case Handler::signal_descriptor: return signal_descriptor(call, sandbox);
    case Handler::signal_on_input: return signal_on_input(call, sandbox);
    case Handler::set_signal_owner: return set_signal_owner(call, sandbox);
    case Handler::set_priority: return set_priority(call, sandbox);
    case Handler::reach_process: return reach_process(call, sandbox);
    case Handler::use_ipc: return sandbox.ipc.answer(call);
    case Handler::start_process: return start_process(call, sandbox);
    case Handler::handle_children: return handle_children(call, sandbox);
    case Handler::start_program: return sandbox.exec.answer(call);
    case Handler::answer_query: return answer_query(call, sandbox);
  }
  return Errno{ENOSYS};
}

}  // namespace sbx
