#pragma once

#include "profile/agents/agent.h"
#include "profile/ceiling.h"

// From an agent's file and a profile's [agent] to Policy::agent.
namespace sbx {

// Adds what the agent's file says to the settings, before a ceiling is held against them. Throws Failure, also if
// neither describes the agent.
void add_agent_settings(const Agent& agent, const Environment& environment, const Places& places, Layer& settings);

// Once the rest of the policy is there. Leaves AgentPolicy::set empty. Throws Failure.
void settle_agent(const Layer::AgentRights& rights, const std::vector<Ceiling>& ceilings,
                  const Environment& environment, Agent& agent, Policy& policy);

}  // namespace sbx
