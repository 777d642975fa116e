#pragma once

#include <string_view>
#include <vector>

#include "rules/policy.h"

namespace sbx {

// A bind mount shows the same files under a second name, and a Landlock grant on that name would open the first too.
// Returns each restriction again under every other name of its path. `mounts` is the text of /proc/self/mountinfo.
std::vector<FileRule> restrictions_under_aliases(const std::vector<FileRule>& rules, std::string_view mounts);

}  // namespace sbx
