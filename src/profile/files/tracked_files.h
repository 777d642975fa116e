#pragma once

#include <string>

#include "rules/policy.h"

namespace sbx {

// One line that names the hidden files which git tracks, and which `git show` therefore gives away. Empty if there
// are none. It reads git's index only if a rule above the `built_in_layers` can hide something in the work tree.
std::string tracked_files_notice(const Policy& policy, int built_in_layers);

}  // namespace sbx
