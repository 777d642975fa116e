#pragma once

#include <string>
#include <vector>

#include "rules/git/config.h"
#include "rules/resolver.h"

// Where git looks for a repository's own files.
namespace sbx {

constexpr size_t largest_git_config = 16 << 20;

struct GitLayout {
  Resolution dot_git;       // a directory or a pointer file
  Resolution directory;     // what the pointer names, else the same
  Resolution common;        // what its `commondir` names, else the same
  bool is_complete = true;  // false: a file that would tell could not be read
};

GitLayout find_git_layout(Resolver& resolver, const std::string& dot_git);

// The path in the text of a `.git` file, or empty if git would not follow it.
std::string pointer_target(std::string_view text);

// Whether the repository itself counts this `.git` file as one of its linked worktrees.
bool is_linked_worktree(Resolver& resolver, const GitLayout& layout);

// A damaged file may be mended later, so what can be read of it still counts. Throws Failure if it is too large.
Result<std::vector<GitSetting>> read_git_settings(const Resolver& resolver, const std::string& file);

// The work trees that .gitmodules names, as absolute paths.
Strings submodule_paths(const Resolver& resolver, const std::string& top);

}  // namespace sbx
