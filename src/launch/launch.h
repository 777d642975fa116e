#pragma once

#include "audit/report.h"
#include "base/environment.h"
#include "plan/plan.h"

namespace sbx {

// Runs a command under a policy, with the best plan that this host allows. Throws Failure if there is none.
Outcome launch(const Policy& policy, const Strings& command, const Environment& outside);

// Sets a sandbox up and runs nothing in it, to learn which plan a run would get. `host` learns of each obstacle.
Plan rehearse(const Policy& policy, Host& host);

// The policy of the sandbox around this process, if there is one and it has a supervisor to ask.
std::optional<Policy> enclosing_policy();

}  // namespace sbx
