#pragma once

#include "profile/grants/policy_source.h"

namespace sbx {

// Adds what a new run would hide or protect because of what the user has done meanwhile: a token saved in a settings
// file, say, or a hook manager set up. It only ever takes away. Throws Failure.
void add_safeguards(Policy& policy, const PolicySource& source);

}  // namespace sbx
