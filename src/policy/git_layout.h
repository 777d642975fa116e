#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "policy/resolver.h"

// Where git looks for a repository's own files.
namespace sbx {

constexpr size_t largest_git_config = 16 << 20;

struct GitLayout {
  Resolution dot_git;    // a directory or a pointer file
  Resolution directory;  // what the pointer names, else the same
  Resolution common;     // what its `commondir` names, else the same
};

GitLayout find_git_layout(Resolver& resolver, const std::string& dot_git);

// Whether the repository itself counts this `.git` file as one of its linked worktrees.
bool is_linked_worktree(Resolver& resolver, const GitLayout& layout);

struct ObeyedPath {
  Resolution place;
  std::string_view role;  // "hooks" or "config"
};

// The hooks and config files that git obeys in this work tree, wherever they lie and whether or not they exist.
// Throws Failure if a config file names a place that cannot be found.
std::vector<ObeyedPath> obeyed_paths(Resolver& resolver, const std::string& top, const GitLayout& layout,
                                     const Environment& environment, const std::string& home);

// The work trees that .gitmodules names, as absolute paths.
Strings submodule_paths(const std::string& top);

}  // namespace sbx
