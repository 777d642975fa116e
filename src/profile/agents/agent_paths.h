#pragma once

#include "profile/agents/agent.h"
#include "profile/ceiling.h"

namespace sbx {

// The file rules of the agent's own process: those of `policy.files`, with its grants on top. Also gives
// `policy.files` its part of the run's folder. Throws Failure.
FilePolicy settle_agent_paths(const Layer::AgentRights& rights, const std::vector<Ceiling>& ceilings,
                              const Environment& environment, Agent& agent, Policy& policy);

}  // namespace sbx
