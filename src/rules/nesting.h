#pragma once

#include <optional>
#include <string>

#include "rules/subtree_rules.h"

namespace sbx {

// The first thing that `outer` allows and `inner` does not, such as "writing /work/src"; nothing if `inner` is equal
// or wider. It covers files, the network, features, limits and command rules, and in doubt it names something.
// The environment, the timeout, the output caps and `background` are left to the caller.
std::optional<std::string> narrowing(const Policy& outer, const Policy& inner);

// Whether the enclosing sandbox's proxy would let something through that `inner` does not.
bool narrows_proxy(const NetworkPolicy& outer, const NetworkPolicy& inner);

// A rule of `inner` that asks about a command where `outer` does not. Null if there is none.
const CommandRule* rule_that_asks_more(const Policy& outer, const Policy& inner);

ClientRights client_rights(const Policy& outer, const Policy& inner);

}  // namespace sbx
