#pragma once

#include "base/environment.h"
#include "monitor/preparation.h"
#include "protocol/subtrees.h"

// What `sbx agent` adds to a start. The sandbox is planned for the agent's own process, and the rules for the programs
// that it starts are made once, for sbx-narrow.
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

// Those of AgentMessage::description. Among the sandbox's mounts, and before this process is confined. Throws Failure.
std::vector<Fd> build_commands_rulesets(const Attempt& attempt);

// In the first process, once it is confined. Throws Failure.
void describe_agent(const AgentCommands& commands, const std::vector<Fd>& rulesets);

}  // namespace sbx
