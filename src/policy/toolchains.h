#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "policy/policy.h"

namespace sbx {

// What :tools stands for, given the absolute paths that the tools' files name. Neither those nor the results need
// exist.
std::vector<std::string> toolchain_paths(const Strings& named, const Environment& environment, const Places& places,
                                         const std::string& workspace);

}  // namespace sbx
