#pragma once

#include <string>

#include "rules/file_tree.h"

namespace sbx {

// Whether the sandbox can change what this absolute path leads to. `tree` is that of the policy's files.
bool sandbox_can_change(const std::string& path, const Policy& policy, const FileTree& tree);

}  // namespace sbx
