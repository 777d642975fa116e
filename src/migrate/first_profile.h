#pragma once

#include "rules/policy.h"

namespace sbx {

struct FirstProfile {
  std::string text;
  Strings sets;         // of registries, which it allows
  Strings other_hosts;  // that a lock file names and no set covers; they are commented out
};

// A profile on `dev` for the policy's workspace, by the names at its top. `known` are the registries of all sets.
FirstProfile first_profile(const Policy& policy, const std::vector<Registry>& known);

}  // namespace sbx
