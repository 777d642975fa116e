#pragma once

#include "rules/policy.h"

namespace sbx {

// It may have no root yet, and be granted one while it runs.
bool keeps_changes(const Policy& policy);

// The workspace and the granted paths, as far as they are writable. None if the policy keeps nothing for undo.
Strings recorded_roots(const Policy& policy);

// What is writable and never recorded, such as :tmp.
Strings scratch_roots(const Policy& policy);

}  // namespace sbx
