#pragma once

#include <optional>
#include <string>

#include "rules/policy.h"

namespace sbx {

// The first thing that `outer` allows and `inner` does not, such as "writing /work/src"; nothing if `inner` is equal
// or wider. It covers files, the network, features, limits and command rules, and in doubt it names something.
// The environment, the timeout, the output caps and `background` are left to the caller.
std::optional<std::string> narrowing(const Policy& outer, const Policy& inner);

}  // namespace sbx
