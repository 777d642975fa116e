#pragma once

#include <memory>
#include <optional>

#include "rules/file_tree.h"
#include "rules/resolver.h"

namespace sbx {

// The protections that follow from what one folder holds: what its repository's config names, and where the links
// among its protected names lead. Finding them all at the start would take a scan, so they are read when a command
// first changes something beneath the folder. Their paths are relative, so they move with it.
struct LocalRules {
  LocalRules(std::vector<FileRule> rules, std::string main)
      : policy{.rules = std::move(rules)}, main_work_tree(std::move(main)) {}

  FilePolicy policy;
  FileTree tree{policy};
  std::string main_work_tree;  // if this is a linked worktree: where the originals for Effect::mirror are
  bool is_complete = true;     // false: a file that would tell could not be read, so everything is protected
};

// Null if there are none.
std::shared_ptr<const LocalRules> read_local_rules(std::string_view folder, const Location& location, FolderKind kind,
                                                   const FilePolicy& policy);

// Something in the folder that git would obey if the folder became a work tree, of `git_directory` unless that is
// empty.
std::optional<std::string> would_be_obeyed(std::string_view folder, const Location& location,
                                           const std::string& git_directory, const FilePolicy& policy);

}  // namespace sbx
