#pragma once

#include "base/environment.h"
#include "monitor/missing_roots.h"
#include "monitor/preparation.h"
#include "protocol/subtrees.h"

// What `sbx agent` adds to a start. The sandbox is planned for the agent's own process, and the rules for the programs
// that it starts are made ahead, for sbx-narrow.
namespace sbx {

struct AgentCommands {
  const Policy& policy;
  Plan plan;
  CommandSetup setup;
};

// Adds what the commands need to the agent's `plan`. Throws Failure if the host has no supervisor.
AgentCommands plan_commands(const Policy& policy, const Host& host, Plan& plan, const Environment& of_commands);

// The commands' environment, and what only the agent gets.
Environment agent_environment(const AgentPolicy& agent, Environment of_commands, const Environment& outside);

// Among the sandbox's mounts, and before this process is confined. Throws Failure.
Fd build_commands_ruleset(const Attempt& attempt);

// The same in the monitor, for a later policy of the sandbox that `supervisor` runs. Empty if it cannot be built.
Fd rebuild_commands_ruleset(const Policy& policy, const Supervision& work, const MissingRoots& missing,
                            pid_t supervisor);

// In the first process, once it is confined. Throws Failure.
void describe_agent(const AgentCommands& commands, const Fd& ruleset);

}  // namespace sbx
