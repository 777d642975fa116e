#pragma once

#include "base/environment.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"

// The home and its like, which the built-in profiles close.
namespace sbx {

// What :homes stands for. A folder in a project's workspace is the project's, and is left out.
Strings closed_folders(const std::string& workspace, const Environment& environment, const Places& places);

// A closed folder beneath a hidden one must not be opened for :tools, so its rule goes.
void drop_needless_closings(std::vector<FileRule>& rules);

// What a command reads of a closed folder because it works there: the work tree around the workspace, and a
// submodule's or a separate git directory.
std::vector<Resolution> places_of_work(const std::string& workspace, const Places& places, Resolver& resolver);

}  // namespace sbx
