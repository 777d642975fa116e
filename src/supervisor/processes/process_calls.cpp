#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/files.h"
#include "base/processes.h"
#include "base/query.h"
#include "protocol/supervisor.h"
#include "supervisor/handlers.h"
#include "supervisor/monitor_queries.h"

namespace sbx {
namespace {

Reply proceed_if_inside(const Call& call, pid_t pid) {
  if (call.may_reach(pid)) return Reply::proceed(Because::registers_decide);
  return Errno{process_info(pid) ? EPERM : ESRCH};
}

// A group that the sandbox made has no other members, since nothing outside has a reason to join it.
bool is_own_group(const Call& call, pid_t group) { return group > 0 && call.may_reach(group); }

// Whether it counts as the caller's own, though it may be in another Landlock domain, where the kernel lets no signal
// or look in: another hooked shell's process, or one of an agent's other commands.
bool is_beside(const Call& call, const Sandbox& sandbox, pid_t pid) {
  if (sandbox.subtree().is_root()) return sandbox.owned.is_sibling(pid);
  return sandbox.agent.is_command(sandbox.subtree()) && pid != call.process() && !descends_from(pid, call.process()) &&
         call.may_reach(pid);
}

// The kernel would signal the members outside too, such as the agent itself.
Reply signal_members(const Call& call, std::optional<pid_t> group, int signal, std::vector<pid_t> candidates = {}) {
  const pid_t caller = call.process();
  Status sent = Errno{ESRCH};
  bool includes_caller = false;
  for (const pid_t pid : descendants_of(::getpid())) {
    if (call.may_reach(pid)) candidates.push_back(pid);
  }
  for (const pid_t pid : candidates) {
    if (group && process_info(pid).value_or(ProcessInfo{.group = -1}).group != *group) continue;
    includes_caller |= pid == caller;
    if (pid != caller) sent = status_of(::kill(pid, signal));
  }
  return includes_caller && group ? status_of(::kill(caller, signal)) : sent;
}

}  // namespace

Reply send_signal(Call& call, Sandbox& sandbox) {
  const pid_t target = call.integer(0);
  const int signal = call.integer(1);
  if (target > 0 && is_beside(call, sandbox, target)) return status_of(::kill(target, signal));
  if (target > 0) return proceed_if_inside(call, target);
  if (target == -1) return signal_members(call, std::nullopt, signal);
  if (target == INT32_MIN) return Errno{ESRCH};
  if (is_own_group(call, -target) && !is_beside(call, sandbox, -target))
    return Reply::proceed(Because::registers_decide);
  if (target != 0)
    return signal_members(call, -target, signal,
                          sandbox.subtree().is_root() ? sandbox.owned.siblings() : std::vector<pid_t>());
  // "My group" is not left to the kernel: another thread could join a different one first.
  const std::optional<ProcessInfo> caller = process_info(call.thread());
  if (!caller) return Errno{ESRCH};
  return signal_members(call, caller->group, signal);
}

Reply signal_descriptor(Call& call, Sandbox& sandbox) {
  const Result<std::string> details =
      read_file(AT_FDCWD, process_path(call.thread(), "fdinfo/" + std::to_string(call.integer(0))), 1 << 16);
  std::optional<pid_t> pid = parse_number<pid_t>(proc_field(details.value_or({}), "Pid"));
  if (!pid) pid = process_of(read_link(AT_FDCWD, call.link_of(call.integer(0))).value_or({}));
  const bool is_sibling = is_beside(call, sandbox, *pid);
  if (!is_sibling && !sandbox.work().traps_signals())
    return Reply::proceed(Because::kernel_enforces);  // Landlock holds it
  if (call.argument(2) != 0 || call.integer(3) != 0) return Errno{EINVAL};
  if (*pid <= 0) return Errno{*pid < 0 ? ESRCH : EBADF};
  if (!is_sibling && !call.may_reach(*pid)) return Errno{EPERM};
  return status_of(::kill(*pid, call.integer(1)));
}

Reply signal_on_input(Call& call, Sandbox& sandbox) {
  const Result<Fd> file = call.files().file(call.integer(0));
  if (!file) return file.error();
  if ((::fcntl(file->get(), F_GETFL) & O_PATH) != 0) {
    // The host lends no descriptor. The kernel can have the call if no thread has a terminal to swap in.
    const bool is_device = S_ISCHR(stat_at(file->get()).value_or({}).st_mode);
    return is_device || sandbox.guard.terminals.shares_one() ? Errno{EPERM} : Reply::proceed(Because::kernel_enforces);
  }
  if (::isatty(file->get()) != 0 || !call.is_waiting()) return Errno{EPERM};
  if (call.number() == SYS_fcntl) return status_of(::fcntl(file->get(), F_SETFL, call.integer(2)));
  const Result<int> wanted = call.object<int>(call.argument(2));
  return wanted ? status_of(::ioctl(file->get(), FIOASYNC, &*wanted)) : wanted.error();
}

Reply set_signal_owner(Call& call, Sandbox& /*sandbox*/) {
  const pid_t owner = call.integer(2);
  if (owner > 0) return proceed_if_inside(call, owner);
  return owner == 0 || (owner != INT32_MIN && is_own_group(call, -owner)) ? Reply::proceed(Because::registers_decide)
                                                                          : Errno{EPERM};
}

Reply set_priority(Call& call, Sandbox& /*sandbox*/) {
  return call.integer(1) == 0 ? Reply::proceed(Because::registers_decide) : proceed_if_inside(call, call.integer(1));
}

Reply reach_process(Call& call, Sandbox& /*sandbox*/) {
  return call.integer(0) <= 0 ? Reply::proceed(Because::registers_decide) : proceed_if_inside(call, call.integer(0));
}

Reply start_process(Call& call, Sandbox& sandbox) {
  Subtree* full = &sandbox.subtree();
  for (; full != nullptr; full = full->parent()) {
    const std::optional<uint64_t>& most = full->own_policy().process.max_processes;
    if (most && !full->processes.admit(call.thread(), *most, *full)) break;
  }
  if (full == nullptr) return Reply::proceed(Because::registers_decide);
  const uint64_t limit = full->own_policy().process.max_processes.value_or(0);
  const std::string program = read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or("a process");
  return Refusal({.operation = "fork",
                  .target = program,
                  .rule = "the limit of " + std::to_string(limit) + " processes is reached",
                  .allow_with = {"--max-processes", std::to_string(2 * limit)}},
                 EAGAIN);
}

// A fork never gives EINTR, but a trapped one can. These shells catch SIGCHLD without SA_RESTART and die of that,
// though they wait in a way that the flag does not change. Other programs may count on the interruption.
Reply handle_children(Call& call, Sandbox& /*sandbox*/) {
  const std::string program = read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or({});
  if (!program.ends_with("/dash") && !program.ends_with("/busybox"))
    return Reply::proceed(Because::nothing_rests_on_it);
  const uint64_t flags_at = call.argument(1) + sizeof(sighandler_t);  // in the C library's copy for the kernel
  if (Result<uint64_t> flags = call.object<uint64_t>(flags_at)) {
    *flags |= SA_RESTART;
    std::ignore = call.write(flags_at, &*flags, sizeof *flags);
  }
  return Reply::proceed(Because::nothing_rests_on_it);
}

Reply answer_query(Call& call, Sandbox& sandbox) {
  switch (static_cast<Query>(call.integer(1))) {
    case Query::handshake: {
      const Result<char> byte = call.object<char>(call.argument(2));
      return byte ? Reply() : byte.error();
    }
    case Query::policy: return show_policy(call, sandbox);
    case Query::supervision: return Reply::handing_over(memory_file(wire::encode(sandbox.work())), O_CLOEXEC);
    case Query::new_subtree: return make_subtree(call, sandbox);
    case Query::enter_subtree: return enter_subtree(call, sandbox);
    case Query::describe_agent: return sandbox.agent.expect_description();
    case Query::start_command: return sandbox.agent.start_command(call);
    case Query::channel: {
      auto [inner, outer] = Channel::make_pair();
      if (!sandbox.monitor.send(ToMonitor::client, wire::encode(sandbox.subtree().rights()), {outer.get()}))
        return Errno{EPIPE};
      return Reply::handing_over(inner.release(), O_CLOEXEC);
    }
    case Query::shared_socket: {
      if (!is_beside(call, sandbox, call.integer(2))) return Errno{EACCES};
      const ino_t inode = socket_through_monitor(sandbox.monitor, {call.integer(2), call.integer(3)});
      return inode == 0 ? Errno{EACCES} : Reply::returning(static_cast<long>(inode));
    }
    case Query::end_step: {
      Result<std::string> command =
          call.argument(2) == 0 ? std::string() : call.text(call.argument(2), journal::longest_command + 1);
      if (!command) return command.error();
      return Reply::returning(
          static_cast<int>(sandbox.journal.end_step(Journaling::Wait::for_number, std::move(*command))));
    }
    case Query::is_confined: break;
  }
  return Errno{EINVAL};
}

}  // namespace sbx
