#pragma once

#include <vector>

#include "supervisor/file_guard.h"

namespace sbx {

// The files of a git directory that may change only in harmless ways. The command never gets to write the real one:
// the supervisor reads the proposed text and installs its own copy.
class GitFiles {
 public:
  explicit GitFiles(FileGuard& guard) : guard_(guard) {}

  static bool is_vetted(GitPart part);
  static bool needs_stand_in(GitPart part);

  // In place of a rename.
  Status replace(const Place& source, const Place& target, GitPart part);

  // In place of an open for writing. What is written to it lands at a later `settle`, if it passes.
  Result<Fd> stand_in(Place place, GitPart part);
  void settle();

 private:
  struct Pending {
    Place place;
    GitPart part;
    Fd text;
  };
  Status install(const Place& place, GitPart part, const std::string& text);

  FileGuard& guard_;
  std::vector<Pending> pending_;
};

}  // namespace sbx
