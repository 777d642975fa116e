#pragma once

#include "rules/policy.h"

namespace sbx {

// The policy of the agent's own process. `policy.agent` must be set.
Policy as_agent(Policy policy);

// The same for its connections alone.
NetworkPolicy as_agent(NetworkPolicy network);

}  // namespace sbx
