#include "monitor/subtrees/agent_start.h"

#include <sys/wait.h>

#include <algorithm>

#include "base/files.h"
#include "base/query.h"
#include "monitor/approval/outside.h"
#include "shim/mounts.h"
#include "shim/ruleset.h"

namespace sbx {
namespace {

bool is_kept_for_agent(const AgentPolicy& agent, const std::string& name) {
  return std::ranges::any_of(agent.variables, [&](const auto& pattern) { return matches_wildcard(pattern, name); });
}

CommandSetup variables_for_commands(const AgentPolicy& agent, const Environment& of_commands) {
  CommandSetup setup{.agent_variables = agent.variables, .replaced = agent.set};
  for (const auto& [name, value] : of_commands) {
    if (is_kept_for_agent(agent, name)) setup.shared_variables.push_back(name);
    if (std::ranges::count(agent.set, name, &Assignment::name) > 0) setup.restored.push_back({name, value});
  }
  return setup;
}

Fd build_ruleset_of(const Plan& plan, const Policy& policy, const Host& host, const std::vector<int>& future_roots) {
  Ruleset ruleset = command_ruleset(plan, policy, host);
  for (const int root : future_roots) ruleset.grants.push_back({.rights = landlock::reading, .file = root});
  return shim::build_ruleset(ruleset);
}

}  // namespace

AgentCommands plan_commands(const Policy& policy, const Host& host, Plan& plan, const Environment& of_commands) {
  if (!plan.supervised || !policy.agent) {
    throw Failure("cannot keep the agent's rights from its commands without the supervisor",
                  host.why_no_supervisor.empty() ? "choose a profile that confines, and leave out --no-supervisor"
                                                 : supervisor_remedy());
  }
  AgentCommands commands{policy, make_subtree_plan(policy, host, plan.supervision),
                         variables_for_commands(*policy.agent, of_commands)};
  plan.supervision.traits |= commands.plan.supervision.traits | trait::trap_exec | trait::trap_kill;
  commands.plan.supervision.traits = plan.supervision.traits;
  // Without Landlock, nothing else keeps a debugger from the agent's memory.
  const Filter filter = compile_subtree_filter(plan.has_landlock ? 0 : trait::no_debug, 0);
  commands.setup.filter = {reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0]};
  return commands;
}

Environment agent_environment(const AgentPolicy& agent, Environment of_commands, const Environment& outside) {
  for (const auto& [name, value] : outside) {
    // A variable that the commands have may be a stand-in, or point at the proxy.
    if (is_kept_for_agent(agent, name)) of_commands.emplace(name, value);
  }
  for (const auto& [name, value] : agent.set) of_commands[name] = value;
  return of_commands;
}

Fd build_commands_ruleset(const Attempt& attempt) {
  const AgentCommands& commands = *attempt.commands;
  return build_ruleset_of(commands.plan, commands.policy, attempt.host, attempt.future_roots_of_commands);
}

Fd rebuild_commands_ruleset(const Policy& policy, const Supervision& work, const MissingRoots& missing,
                            pid_t supervisor) {
  const Host host = probe_host();
  const Plan plan = make_subtree_plan(policy, host, work);
  const std::vector<int> future_roots = missing.descriptors(plan.layout->tree());
  std::pair<Channel, Channel> ends = Channel::make_pair();
  std::vector<int> kept = future_roots;
  kept.push_back(ends.second.get());
  const Result<pid_t> helper = fork_helper(kept, [&] {
    if (work.own_mounts()) join_mounts(supervisor);
    const Fd ruleset = build_ruleset_of(plan, policy, host, future_roots);
    ends.second.send(0, {}, {ruleset.get()});
  });
  ends.second.close();
  if (helper) TEMP_FAILURE_RETRY(::waitpid(*helper, nullptr, 0));
  std::optional<Message> answer = ends.first.receive();
  return answer && !answer->descriptors.empty() ? std::move(answer->descriptors.front()) : Fd();
}

void describe_agent(const AgentCommands& commands, const Fd& ruleset) {
  const Channel supervisor(Fd(check(query_sandbox(Query::describe_agent), "reach the supervisor")));
  const Fd setup = require_memory_file(wire::encode(commands.setup));
  const bool is_sent =
      supervisor.send(AgentMessage::description, wire::encode(AgentDescription{commands.plan.supervision}),
                      ruleset ? std::vector{setup.get(), ruleset.get()} : std::vector{setup.get()});
  if (!is_sent) check(-1, "reach the supervisor");
}

}  // namespace sbx
