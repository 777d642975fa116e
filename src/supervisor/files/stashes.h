#pragma once

#include <optional>
#include <set>
#include <vector>

#include "supervisor/files/changes.h"
#include "supervisor/files/git_files.h"

namespace sbx {

// Whether git reads stand-ins at this path. No stash may hold them, or a pop outside would put them in the real file.
bool is_masked(const FilePolicy& policy, const std::string& path);

// A protected file cannot be put aside, since it stays where it is. Two ways of putting work aside would then refuse
// to bring any of it back, so the file is left out of them.
class Stashes {
 public:
  Stashes(FileGuard& guard, GitFiles& git_files) : guard_(guard), git_files_(git_files) {}

  // What must land instead, if this move gives `git stash` its list of tracked or of untracked files.
  std::optional<std::string> amend(const change::Move& move);

  // pre-commit runs `git write-tree`, and then makes a patch of the unstaged edits. If that git has just made `lock`,
  // the index hides the edits to protected files until pre-commit ends.
  void hide_edits(const Call& call, const Entry& lock);
  [[nodiscard]] bool hides_edits() const { return !hidden_.empty(); }
  enum class Whose : uint8_t { ended, all };
  void show_edits(Whose whose);

 private:
  struct Hidden {
    pid_t owner;
    Entry index;
    size_t hash_size;
    std::set<std::string, std::less<>> paths;
  };
  bool is_protected(const std::string& path);
  Status rewrite(const Entry& index, const std::string& text);
  bool show(const Hidden& hidden);

  FileGuard& guard_;
  GitFiles& git_files_;
  std::vector<Hidden> hidden_;
};

}  // namespace sbx
