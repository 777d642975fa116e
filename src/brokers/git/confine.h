#pragma once

#include "rules/policy.h"

namespace sbx::git {

// Takes every privilege from this process and its children. Where the kernel has Landlock, they also cannot read or run
// any file that the sandbox can write, whatever the user's config, ssh or gpg may name. Throws Failure.
void confine(const Policy& policy);

}  // namespace sbx::git
