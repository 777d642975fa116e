#include "monitor/launch.h"

#include <linux/netlink.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <memory>

#include "base/files.h"
#include "base/processes.h"
#include "base/query.h"
#include "base/shortage.h"
#include "monitor/approval/consent.h"
#include "monitor/monitor.h"
#include "monitor/subtrees/agent_start.h"
#include "rules/agent.h"
#include "shim/namespaces.h"

namespace sbx {
namespace {

// Each obstacle rules a mechanism out, so this ends.
Plan try_plans(Monitor& monitor, const Policy& given, Host& host, const Strings& command, const Starter& starter) {
  const std::optional<Policy> of_agent =
      given.agent && !command.empty() ? std::optional(as_agent(given)) : std::nullopt;
  const Policy& policy = of_agent ? *of_agent : given;
  std::shared_ptr<const Layout> layout = starter.layout;
  while (true) {
    Plan plan = make_plan(policy, host, starter.run_kind, layout);
    layout = plan.layout;
    Environment environment = monitor.environment_for(plan.backend());
    std::optional<AgentCommands> commands;
    if (of_agent) {
      commands.emplace(plan_commands(given, host, plan, environment));
      environment = agent_environment(*given.agent, std::move(environment), monitor.outside());
    }
    const Attempt attempt{
        policy,
        host,
        plan,
        monitor.signals(),
        command,
        assignments(environment),
        command.empty() ? Strings() : require_guarantees(plan, policy, host),
        monitor.missing_roots().descriptors(),
        plan.supervised ? monitor.steps().slot() : -1,
        commands ? &*commands : nullptr,
        commands ? monitor.missing_roots().descriptors(commands->plan.layout->tree()) : std::vector<int>()};
    const std::optional<Obstacle> obstacle = starter.start(monitor, attempt);
    if (!obstacle && of_agent) plan.layout.reset();  // it points into this function
    if (!obstacle) return plan;
    host.add_obstacle(*obstacle);
  }
}

}  // namespace

void set_up_supervisor(const Channel& supervisor, const Monitor& monitor, const Attempt& attempt, int shared_folder,
                       int new_folders) {
  const Plan& plan = attempt.plan;
  const Filter filter =
      attempt.commands != nullptr ? compile_supervisor_filter(SupervisorRole::agent) : supervisor_filter();
  SupervisorSetup setup{.work = plan.supervision,
                        .caller = plan.run_kind == RunKind::command ? Caller::command : Caller::shell,
                        .filter = {reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0]},
                        .installation = installation_root(),
                        .journal_room = monitor.steps().room()};
  std::vector<int> descriptors;
  const auto add = [&](Resource resource, int descriptor) {
    if (descriptor < 0) return;
    setup.resources.push_back(resource);
    descriptors.push_back(descriptor);
  };
  const Fd state = plan.supervised ? monitor.scratch().open_state() : Fd();
  const Fd root(plan.supervised && plan.namespaces != 0 ? ::open("/", O_PATH | O_CLOEXEC) : -1);
  const Fd listeners(plan.supervision.own_network() ? ::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)
                                                    : -1);
  add(Resource::state, state.get());
  add(Resource::host_root, root.get());
  add(Resource::host_listeners, listeners.get());
  add(Resource::shared_folder, shared_folder);
  add(Resource::new_folders, new_folders);
  add(Resource::journal_slot, attempt.journal_slot);

  const std::string policy = wire::encode(attempt.commands != nullptr ? attempt.commands->policy : attempt.policy);
  bool is_sent = true;
  for (size_t start = 0; start < policy.size() && is_sent; start += Channel::largest_body) {
    is_sent = supervisor.send(ToSupervisor::policy, std::string_view(policy).substr(start, Channel::largest_body));
  }
  // A child that has gone has left its reason in the channel.
  is_sent = is_sent && supervisor.send(ToSupervisor::setup, wire::encode(setup), descriptors);
  if (!is_sent && errno != EPIPE && errno != ECONNRESET) check(-1, "set the supervisor up");
}

std::variant<Child, Obstacle> fork_inside(Monitor& monitor, const Attempt& attempt, const ChildWork& work) {
  const Plan& plan = attempt.plan;
  auto [outer, inner] = Channel::make_pair();

  // A child that is not dumpable could not write its own id maps.
  ::prctl(PR_SET_DUMPABLE, plan.namespaces != 0 ? 1 : 0);
  const Result<pid_t> supervisor = fork_into(plan.namespaces);
  if (supervisor && *supervisor == 0) {
    change_signal_mask(SIG_BLOCK, Heartbeat::signal);
    outer.close();
    monitor.redirect_output();
    work(inner);
    ::_exit(0);
  }
  check(::prctl(PR_SET_DUMPABLE, 0), "hide the monitor's memory");
  if (supervisor.failed_with(EAGAIN)) throw Failure(std::string("cannot start the supervisor: ") + too_many_processes);
  if (!supervisor && plan.namespaces == 0)
    throw Failure("cannot start the supervisor: " + error_text(supervisor.error().code));
  if (!supervisor)
    return Obstacle{Obstacle::To::namespaces, "cannot make them: " + error_text(supervisor.error().code)};
  inner.close();

  if (plan.namespaces != 0 && plan.kept_capabilities != 0) {
    try {
      map_all_ids(*supervisor);
      outer.send(0);
    } catch (const Failure& failure) {
      outer.close();
      ::waitpid(*supervisor, nullptr, 0);
      return Obstacle{Obstacle::To::namespaces, failure.what()};
    }
  }
  return Child{*supervisor, std::move(outer)};
}

std::optional<Obstacle> start_command(Monitor& monitor, const Attempt& attempt) {
  Fd program = open_supervisor_program();
  std::variant<Child, Obstacle> forked =
      fork_inside(monitor, attempt, [&](const Channel& inner) { start_sandbox(attempt, std::move(program), inner); });
  Child* const supervisor = std::get_if<Child>(&forked);
  if (supervisor == nullptr) return std::get<Obstacle>(forked);
  set_up_supervisor(supervisor->channel, monitor, attempt);
  return monitor.watch(supervisor->pid, std::move(supervisor->channel), attempt.plan);
}

Outcome launch(const Policy& policy, const Strings& command, const Environment& outside, const Starter& starter) {
  // The terminal is an agent's, or is being read by a hooked shell.
  const PromptSettings prompts{starter.run_kind == RunKind::command && !policy.agent, starter.shared_answers};
  const Admission admission = starter.judges_command ? admit(command, policy, outside, prompts) : Admission{};
  if (admission.refusal) return refused_run(command, *admission.refusal, policy, outside);
  const auto began = EventLoop::Clock::now();
  auto monitor = std::make_unique<Monitor>(policy, outside, *starter.watchdog, starter.tmp, starter.grants);
  monitor->begin(command, admission.was_approved, prompts);
  const SandboxKind kind = policy.agent ? SandboxKind::agent : SandboxKind::run;
  monitor->take_calls(starter.run_kind == RunKind::command ? kind : SandboxKind::shell);
  Host host = starter.host ? *starter.host : probe_host();
  const Plan plan = try_plans(*monitor, policy, host, command, starter);
  Outcome outcome = monitor->outcome();
  outcome.backend = plan.backend();
  outcome.duration_ms = std::chrono::duration_cast<std::chrono::milliseconds>(EventLoop::Clock::now() - began).count();
  monitor->log().ended(outcome);
  if (monitor->hand_over_to_background()) std::ignore = monitor.release();
  return outcome;
}

Plan dry_run(const Policy& policy, Host& host, RunKind run_kind) {
  // No secret is needed to learn what works.
  Policy idle = policy;
  idle.network.secrets.clear();
  idle.network.routes.clear();
  idle.network.registries.clear();
  Watchdog watchdog;
  Monitor monitor(idle, {}, watchdog);
  Plan plan = try_plans(monitor, idle, host, {}, {run_kind});
  if (plan.layout) plan.layout = std::make_shared<Layout>(policy);  // `idle` is about to go
  return plan;
}

std::optional<Policy> enclosing_policy(unsigned long further_out) {
  const Fd encoded(::prctl(query_option, Query::policy, further_out, 0UL, 0UL));
  if (!encoded) return std::nullopt;
  const Result<std::string> bytes = read_all(encoded.get(), 64 << 20);
  if (!bytes) throw Failure("cannot read the policy of the enclosing sandbox: " + error_text(bytes.error().code));
  return wire::decode<Policy>(*bytes);
}

}  // namespace sbx
