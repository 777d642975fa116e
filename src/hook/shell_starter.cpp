#include "hook/shell_starter.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/rate_limit.h"
#include "hook/denial_lines.h"
#include "hook/shared_folder.h"
#include "hook/shell_plan.h"
#include "monitor/monitor.h"
#include "profile/environment_filter.h"
#include "protocol/shell.h"
#include "protocol/supervisor.h"

namespace sbx::shell {
namespace {

using hook::Item;

bool caps_output(const Policy& policy) { return policy.process.max_output || policy.process.max_lines; }

// A shell that has gone has left its reason in the channel, where the monitor will find it.
void hand_over(const WaitingShell& shell, Item item, int descriptor) {
  if (descriptor < 0 || shell.child.channel.send(item, {}, {descriptor})) return;
  if (errno != EPIPE && errno != ECONNRESET) check(-1, "hand the sandbox to the shell");
}

// The user namespace comes first, since it gives the right to enter the others.
std::vector<Fd> open_own_namespaces(int flags) {
  std::vector<Fd> opened;
  for (const auto& [flag, name] : {std::pair{CLONE_NEWUSER, "user"}, {CLONE_NEWIPC, "ipc"}, {CLONE_NEWNS, "mnt"}}) {
    if ((flags & flag) == 0) continue;
    const std::string path = std::string("/proc/self/ns/") + name;
    opened.emplace_back(check(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open " + path));
  }
  // If this host refuses the call, it is better to learn so here than in the shell.
  check(::setns(opened.back().get(), 0), "enter a namespace");
  return opened;
}

void pass_namespaces(const WaitingShell& shell, int flags, const Channel& monitor) {
  std::vector<Fd> namespaces;
  try {
    namespaces = open_own_namespaces(flags);
  } catch (const Failure& failure) {
    monitor.send(ToMonitor::obstacle, wire::encode(Obstacle{Obstacle::To::namespaces, failure.what()}));
    ::_exit(exit_status::refused);
  }
  for (const Fd& one : namespaces) hand_over(shell, Item::a_namespace, one.get());
}

Fd pack_plan(const WaitingShell& shell, const Monitor& monitor, const Attempt& attempt) {
  const Policy& policy = attempt.policy;
  Environment inside = shell.additions;
  inside.merge(monitor.environment_for(attempt.plan.backend()));
  return require_memory_file(pack_shell_plan(
      {attempt.plan, policy.places.start, shell.variables, inside, masked_names(policy.network), shell.execs}));
}

// Hands the shell all that it confines itself with. It must see the files and the streams as the shell will.
void hand_over_rules(const WaitingShell& shell, const Attempt& attempt, const Fd& program, const Fd& shared_folder) {
  for (const Item stream : {Item::standard_output, Item::standard_error}) {
    const auto number = static_cast<int>(stream);
    if (caps_output(attempt.policy) && ::fcntl(number, F_GETFD) == 0) hand_over(shell, stream, number);
  }
  const Rulesets rulesets = build_rulesets(
      attempt, program, {{.rights = landlock::make_reg | landlock::remove_file, .file = shared_folder.get()}});
  hand_over(shell, Item::supervisor_ruleset, rulesets.supervisor.get());
  hand_over(shell, Item::command_ruleset, rulesets.command.get());
  hand_over(shell, Item::supervisor_program, program.get());
}

// A short-lived child makes the namespaces, and has the pipes for capped output. Descriptors keep both alive.
std::optional<Obstacle> prepare_shell(const WaitingShell& shell, Monitor& monitor, const Attempt& attempt) {
  const Fd program = open_supervisor_program();
  const Fd shared_folder = attempt.plan.supervised ? join_shared_folder(attempt.policy, shell.group) : Fd();
  const auto finish = [&](const Fd& plan) {
    hand_over(shell, Item::plan, plan.get());
    set_up_supervisor(shell.child.channel, monitor, attempt, shared_folder.get(), shell.new_folders.get());
    return std::nullopt;
  };
  if (attempt.plan.namespaces == 0 && !caps_output(attempt.policy)) {
    hand_over_rules(shell, attempt, program, shared_folder);
    return finish(pack_plan(shell, monitor, attempt));
  }

  const std::variant<Child, Obstacle> forked = fork_inside(monitor, attempt, [&](const Channel& parent) {
    try {
      if (attempt.plan.namespaces != 0) {
        set_up_namespaces(attempt, parent);
        pass_namespaces(shell, attempt.plan.namespaces, parent);
      }
      hand_over_rules(shell, attempt, program, shared_folder);
      parent.send(ToMonitor::started);
    } catch (const std::exception& error) {
      parent.send(ToMonitor::failure, error.what());
    }
  });
  const Child* const child = std::get_if<Child>(&forked);
  if (child == nullptr) return std::get<Obstacle>(forked);
  const Fd plan = pack_plan(shell, monitor, attempt);
  const std::optional<Message> outcome = child->channel.receive();
  const bool is_ready = outcome && outcome->is(ToMonitor::started);
  if (is_ready) finish(plan);
  ::waitpid(child->pid, nullptr, 0);
  if (is_ready) return std::nullopt;
  if (outcome && outcome->is(ToMonitor::obstacle)) return wire::decode<Obstacle>(outcome->body);
  throw Failure(outcome ? outcome->body : "the process that prepares the sandbox died");
}

// When the shell closes a stream, the other end must notice. Only stderr is still needed here.
void release_streams(const Policy& policy) {
  const Fd null(check(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
  ::dup2(null.get(), STDIN_FILENO);
  if (!caps_output(policy)) ::dup2(null.get(), STDOUT_FILENO);
}

}  // namespace

std::optional<Obstacle> start_shell(WaitingShell& shell, Monitor& monitor, const Attempt& attempt) {
  if (!shell.child.channel) throw Failure("the supervisor cannot run here: " + attempt.host.why_no_supervisor);
  if (std::optional<Obstacle> obstacle = prepare_shell(shell, monitor, attempt)) return obstacle;
  for (const std::string& warning : attempt.warnings) say(warning);
  release_streams(attempt.policy);
  monitor.only_pass_signals_on();
  if (shell.lifeline) monitor.end_with(shell.lifeline.get());
  const std::string terminal = value_of(shell.variables, "TERM");
  if (!shell.quiet) {
    const bool takes_escapes = !terminal.empty() && terminal != "dumb";
    const bool can_ask =
        attempt.plan.supervised && attempt.policy.approval.may_leave && attempt.policy.approval.ask != Ask::never;
    monitor.tell_denials([takes_escapes, can_ask, is_launched = static_cast<bool>(shell.lifeline),
                          lines = RateLimit(50)](Denial denial) mutable {
      const int left = lines.take();
      if (left == -1) say("further denials come too fast to print; `sbx log` lists them");
      if (left < 0) return;
      // Whoever uses this shell cannot add a flag.
      if (can_ask && denial.operation != "exec") denial.rule += " (to ask: sbx escalate --reason TEXT -- CMD)";
      if (is_launched) propose_sbx_allow(denial);
      print_denial(denial, takes_escapes);
    });
  }
  return monitor.watch(shell.child.pid, std::move(shell.child.channel), attempt.plan);
}

}  // namespace sbx::shell
