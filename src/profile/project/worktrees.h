#pragma once

#include <string>

#include "base/text.h"

namespace sbx {

// The tops of the other work trees of the repository whose work tree has this top: the main one and the linked ones.
// Each link is checked in both directions, so a folder cannot join a repository by pointing at it.
Strings other_worktrees(const std::string& top);

}  // namespace sbx
