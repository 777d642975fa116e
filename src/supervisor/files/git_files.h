#pragma once

#include <optional>
#include <vector>

#include "supervisor/files/file_guard.h"

namespace sbx {

// The files that git obeys and that may change only in harmless ways. The command never gets to write the real one:
// the supervisor reads the proposed text and installs its own copy.
class GitFiles {
 public:
  static constexpr size_t largest_text = 4 << 20;

  GitFiles(FileGuard& guard, const FilePolicy& policy) : guard_(guard), policy_(policy) {}

  static bool is_vetted(GitPart part);
  static bool needs_stand_in(GitPart part);

  // Comes before an entry is made, which may turn what lies beside it into something that git obeys.
  Status admit(const Entry& entry, const PathMatch& match);
  // The same for a folder that is about to be renamed to `.git`.
  Status admit_folder(const Entry& folder, const Entry& dot_git);

  // In place of a rename.
  Status replace(const Entry& source, const Entry& target, const PathMatch& match);

  // In place of an open for writing. What is written lands at the first `settle` after it is closed, if it passes.
  Result<Fd> stand_in(Entry& entry, const PathMatch& match, int flags, mode_t mode);
  enum class Which : uint8_t { closed, all };
  void settle(Which which = Which::closed);

 private:
  struct Pending {
    Entry entry;  // its `file` is what the text is to replace, if anything
    Fd text;
  };
  using Objection = std::optional<std::string>;

  Objection vet(const Entry& entry, const PathMatch& match, const std::string& text);
  Objection vet_pointer(const Entry& entry, const std::string& current, const std::string& text);
  static std::string as_installed(const Entry& entry, GitPart part, std::string text);
  Objection adopt(const std::string& top, const Location& folder, const std::string& path, size_t& entries_left);
  Objection adopt(const Location& folder, const std::string& path);
  Status install(const Entry& entry, const PathMatch& match, const std::string& text);
  void land(Pending& file);
  Errno refuse(const std::string& path, const std::string& reason);

  FileGuard& guard_;
  const FilePolicy& policy_;
  std::vector<Pending> pending_;
};

}  // namespace sbx
