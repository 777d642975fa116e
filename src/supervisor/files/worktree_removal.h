#pragma once

#include <string>

#include "supervisor/files/changes.h"
#include "supervisor/files/file_guard.h"

namespace sbx {

// `git worktree remove` and `prune` may delete a linked worktree with what is protected in it by default, and then the
// repository's record of it. That only git may is a guard against accidents: a command can also move the folder away.
class WorktreeRemoval {
 public:
  WorktreeRemoval(FileGuard& guard, const Resources& resources) : guard_(guard), resources_(resources) {}

  enum class Leave : uint8_t {
    none,
    remove,
    all_but_this,  // the worktree's folder is a writable root, which stays
  };
  // It must also see each `.git` file go, since nothing marks the worktree after that.
  Leave leave_for(const change::Remove& remove, const PathMatch& match);

 private:
  std::string worktree_around(const Entry& entry);
  [[nodiscard]] bool is_record_of_missing_worktree(const Entry& entry) const;

  FileGuard& guard_;
  const Resources& resources_;
  std::string top_, identity_;  // of the one that is being removed
};

}  // namespace sbx
