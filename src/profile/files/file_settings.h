#pragma once

#include <vector>

#include "base/environment.h"
#include "profile/ceiling.h"
#include "profile/profile_chain.h"
#include "profile/project/restrictions.h"

namespace sbx {

// Fills in `policy.files` and the places that depend on it, once the rest of the policy is there.
// The flags are the chain's last layer. `files_in_use` are those that sbx obeys, which no command may change. Inside
// another sandbox, `outer` is its policy. Returns what the user should be told. Throws Failure.
Strings settle_files(const ProfileChain& chain, const std::vector<Restrictions>& projects,
                     const std::vector<Ceiling>& ceilings, const Strings& files_in_use, const Environment& environment,
                     const Policy* outer, Policy& policy);

}  // namespace sbx
