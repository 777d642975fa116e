#include "monitor/subtrees/agent_start.h"

#include <algorithm>

#include "base/files.h"
#include "base/query.h"
#include "rules/searched_files.h"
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

std::vector<Fd> build_commands_rulesets(const Attempt& attempt) {
  std::vector<Fd> rulesets;
  const auto add = [&](const Plan& plan, const Policy& policy) {
    Ruleset ruleset = command_ruleset(plan, policy, attempt.host);
    for (const int root : attempt.future_roots_of_commands)
      ruleset.grants.push_back({.rights = landlock::reading, .file = root});
    if (Fd built = shim::build_ruleset(ruleset)) rulesets.push_back(std::move(built));
  };
  add(attempt.commands->plan, attempt.commands->policy);
  Policy narrower = attempt.commands->policy;
  narrower.files = hiding(std::move(narrower.files), narrower.tools.searched);
  add(make_subtree_plan(narrower, attempt.host, attempt.plan.supervision), narrower);
  return rulesets;
}

void describe_agent(const AgentCommands& commands, const std::vector<Fd>& rulesets) {
  const Channel supervisor(Fd(check(query_sandbox(Query::describe_agent), "reach the supervisor")));
  const Fd setup = require_memory_file(wire::encode(commands.setup));
  std::vector descriptors{setup.get()};
  for (const Fd& ruleset : rulesets) descriptors.push_back(ruleset.get());
  const std::string description = wire::encode(AgentDescription{commands.plan.supervision});
  if (!supervisor.send(AgentMessage::description, description, descriptors)) check(-1, "reach the supervisor");
}

}  // namespace sbx
