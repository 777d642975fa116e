#pragma once

#include "base/environment.h"
#include "rules/policy.h"

namespace sbx {

// What the command inherits of `outside`, with `env.set`, $TMPDIR, the cache variables and SBX_NETWORK_DISABLED.
// Variables that a secret or a route names are left out. The launcher adds SBX_SANDBOX and the proxy's variables.
Environment command_environment(const Policy& policy, const Environment& outside);

// The names in `outside` that the command does not inherit, in order.
Strings dropped_variables(const Policy& policy, const Environment& outside);

// The variables that a secret or a route names.
Strings masked_names(const NetworkPolicy& network);

// What `inherit = "core"` keeps, as patterns.
std::vector<std::string_view> core_variables();

// Whether `inherit = "safe"` drops the variable.
bool looks_secret(std::string_view name, std::string_view value);

}  // namespace sbx
