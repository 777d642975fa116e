#pragma once

#include "base/environment.h"
#include "rules/policy.h"

namespace sbx {

// Writes the copies of the user's settings, and fills the cache with what tools look for there. Call it outside the
// sandbox, once the cache and the private temporary folder exist. It follows no link in any of them.
// Throws Failure if a copy cannot be written, since its tool would go on with other settings.
void prepare_tool_folders(const Policy& policy, const Environment& outside);

}  // namespace sbx
