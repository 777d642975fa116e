#include "launch/launch.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <memory>

#include "approval/consent.h"
#include "base/files.h"
#include "base/inquiry.h"
#include "base/placement.h"
#include "base/processes.h"
#include "base/shortage.h"
#include "launch/monitor.h"
#include "launch/namespaces.h"

namespace sbx {
namespace {

// Each obstacle rules a mechanism out, so this ends.
Plan try_plans(Monitor& monitor, const Policy& policy, Host& host, const Strings& command, const Starter& starter) {
  std::shared_ptr<const Layout> layout = starter.layout;
  while (true) {
    Plan plan = make_plan(policy, host, starter.shape, layout);
    layout = plan.layout;
    const Start start{policy,
                      host,
                      plan,
                      monitor.signals(),
                      command,
                      assignments(monitor.environment_for(plan.backend())),
                      command.empty() ? Strings() : require_guarantees(plan, policy, host)};
    const std::optional<Obstacle> obstacle = starter.attempt(monitor, start);
    if (!obstacle) return plan;
    host.note(*obstacle);
  }
}

}  // namespace

void step_aside(pid_t other) {
  if (process_info(other).value_or(ProcessInfo{}).processor != ::sched_getcpu()) return;
  std::ignore = move_elsewhere(0);  // the command may have started, so it is too late to refuse
}

Surroundings surroundings_for(const Monitor& monitor, const Plan& plan) {
  Surroundings around{.work = plan.supervision, .state = monitor.scratch().open_state()};
  if (plan.layout) around.tree = {plan.layout, &plan.layout->tree()};
  if (plan.namespaces != 0 && plan.supervised) around.host_root = Fd(::open("/", O_PATH | O_CLOEXEC));
  return around;
}

std::variant<Child, Obstacle> fork_inside(Monitor& monitor, const Start& start, const ChildWork& work) {
  const Plan& plan = start.plan;
  Surroundings around = surroundings_for(monitor, plan);
  auto [outer, inner] = Channel::make_pair();

  // A child that is not dumpable could not write its own id maps.
  ::prctl(PR_SET_DUMPABLE, plan.namespaces != 0 ? 1 : 0);
  const Result<pid_t> keeper = fork_into(plan.namespaces);
  if (keeper && *keeper == 0) {
    change_signal_mask(SIG_BLOCK, Heartbeat::signal);
    outer.close();
    monitor.redirect_output();
    work(start, std::move(around), inner);
    ::_exit(0);
  }
  check(::prctl(PR_SET_DUMPABLE, 0), "hide the monitor's memory");
  if (keeper.failed_with(EAGAIN)) throw Failure(std::string("cannot start the supervisor: ") + too_many_processes);
  if (!keeper && plan.namespaces == 0) throw Failure("cannot start the supervisor: " + error_text(keeper.error().code));
  if (!keeper) return Obstacle{Obstacle::To::namespaces, "cannot make them: " + error_text(keeper.error().code)};
  inner.close();
  around = {};

  if (plan.namespaces != 0 && plan.kept_capabilities != 0) {
    try {
      map_all_ids(*keeper);
      outer.send(0);
    } catch (const Failure& failure) {
      outer.close();
      ::waitpid(*keeper, nullptr, 0);
      return Obstacle{Obstacle::To::namespaces, failure.what()};
    }
  }
  return Child{*keeper, std::move(outer)};
}

std::optional<Obstacle> start_command(Monitor& monitor, const Start& start) {
  std::pair<Channel, Channel> ends = Channel::make_pair();
  SharedRuleset shared{shim::empty_ruleset(handled_for_command(start.plan, start.policy, start.host)),
                       std::move(ends.second)};
  std::variant<Child, Obstacle> forked =
      fork_inside(monitor, start, [&](const Start& /*same*/, Surroundings around, const Channel& inner) {
        ends.first.close();
        run_inside(start, shared, std::move(around), inner);
      });
  Child* const keeper = std::get_if<Child>(&forked);
  if (keeper == nullptr) return std::get<Obstacle>(forked);
  step_aside(keeper->pid);
  shim::add_grants(shared.ruleset.get(), command_ruleset(start.plan, start.policy, start.host, Grants::on_host_files));
  ends.first.send(0);
  shared = {};
  return monitor.watch(keeper->pid, std::move(keeper->channel));
}

Outcome launch(const Policy& policy, const Strings& command, const Environment& outside, const Starter& starter) {
  // A hooked shell's terminal is the agent's, or is being read by the shell.
  const Venue venue{starter.shape == Shape::command, starter.shared_answers};
  const Admission admission = starter.judges_command ? admit(command, policy, outside, venue) : Admission{};
  if (admission.refusal) return refused_run(command, *admission.refusal, policy, outside);
  const auto began = EventLoop::Clock::now();
  auto monitor = std::make_unique<Monitor>(policy, outside, *starter.watchdog, starter.tmp);
  monitor->begin(command, admission.was_approved, venue);
  Host host = starter.host ? *starter.host : probe_host();
  const Plan plan = try_plans(*monitor, policy, host, command, starter);
  Outcome outcome = monitor->outcome();
  outcome.backend = plan.backend();
  outcome.duration_ms = std::chrono::duration_cast<std::chrono::milliseconds>(EventLoop::Clock::now() - began).count();
  monitor->log().ended(outcome);
  if (monitor->hand_over_to_background()) std::ignore = monitor.release();
  return outcome;
}

Plan rehearse(const Policy& policy, Host& host, Shape shape) {
  // No secret is needed to learn what works.
  Policy idle = policy;
  idle.network.secrets.clear();
  idle.network.routes.clear();
  Watchdog watchdog;
  Monitor monitor(idle, {}, watchdog);
  Plan plan = try_plans(monitor, idle, host, {}, {shape});
  if (plan.layout) plan.layout = std::make_shared<Layout>(policy);  // `idle` is about to go
  return plan;
}

std::optional<Policy> enclosing_policy() {
  const Fd encoded(inquire(Inquiry::policy));
  if (!encoded) return std::nullopt;
  const Result<std::string> bytes = read_all(encoded.get(), 64 << 20);
  if (!bytes) throw Failure("cannot read the policy of the enclosing sandbox: " + error_text(bytes.error().code));
  return wire::decode<Policy>(*bytes);
}

}  // namespace sbx
