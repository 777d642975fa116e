#pragma once

#include <vector>

#include "profile/profile_chain.h"

namespace sbx {

// The settings that went, as "- KEY = VALUE", and then those that came, as "+ KEY = VALUE". Each item of a list is a
// setting of its own. Comments and layout do not count. Throws Failure for a file that is not TOML.
Strings changed_settings(const std::vector<ProfileFile>& before, const std::vector<ProfileFile>& after);

}  // namespace sbx
