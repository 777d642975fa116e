#pragma once

#include <string>
#include <vector>

#include "rules/git/config.h"
#include "rules/resolver.h"

// Where git looks for a repository's own files.
namespace sbx {

constexpr size_t largest_git_config = 16 << 20;

struct GitLayout {
  std::string top;          // the folder that holds `.git`
  Resolution dot_git;       // a directory or a pointer file
  Resolution directory;     // what the pointer names, else the same
  Resolution common;        // what its `commondir` names, else the same
  bool is_complete = true;  // false: a file that would tell could not be read
};

// The nearest folder, from this one up, whose `.git` git would accept. Empty if there is none.
std::string work_tree_top(const std::string& directory);

GitLayout find_git_layout(Resolver& resolver, const std::string& dot_git);

// The path in the text of a `.git` file, or empty if git would not follow it.
std::string pointer_target(std::string_view text);

// Whether the repository itself counts this `.git` file as one of its linked worktrees.
bool is_linked_worktree(Resolver& resolver, const GitLayout& layout);

// Whether the folder that `.git` points to belongs to this work tree, as a submodule's does, or one made with
// --separate-git-dir. A `.git` file that came with an archive must not open another project's history.
enum class Claim : uint8_t { read, change };
bool is_separate_git_directory(Resolver& resolver, const GitLayout& layout, Claim claim = Claim::read);

// In bytes.
size_t git_hash_size(const GitLayout& layout);

// A damaged file may be mended later, so what can be read of it still counts. Throws Failure if it is too large.
Result<std::vector<GitSetting>> read_git_settings(const Resolver& resolver, const std::string& file);

// The work trees that .gitmodules names, as absolute paths.
Strings submodule_paths(const Resolver& resolver, const std::string& top);

}  // namespace sbx
