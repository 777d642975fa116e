#pragma once

#include "rules/policy.h"

namespace sbx {

// Adds what a new run, whose policy is `fresh`, would hide or protect because of what the user has done meanwhile:
// a token saved in a settings file, say, or a hook manager set up. It only ever takes away.
void add_safeguards(Policy& policy, const Policy& fresh);

}  // namespace sbx
