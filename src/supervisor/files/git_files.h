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

  explicit GitFiles(FileGuard& guard) : guard_(guard) {}

  static bool is_vetted(GitPart part);
  static bool needs_stand_in(GitPart part);

  // Comes before an entry is made, which may turn what lies beside it into something that git obeys.
  Objection admit(const Entry& entry, const PathMatch& match);
  // The same for a folder that is about to be renamed to `.git`.
  Objection admit_folder(const Entry& folder, const Entry& dot_git);

  // The text to install for one that is proposed.
  Decision<std::string> vetted_text(const Entry& entry, const PathMatch& match, std::string proposed);
  // What may be had in place of a text that has been refused, or empty.
  static std::string lesser_text(const Entry& entry, const PathMatch& match, const std::string& refused);
  Status install(const Entry& entry, const PathMatch& match, const std::string& text, std::optional<mode_t> mode = {});

  // In place of an open for writing: the command writes to a file in memory, which is vetted once it is closed.
  static Objection refuse_stand_in(const Entry& entry, const PathMatch& match);
  Result<Fd> stand_in(Entry& entry, const PathMatch& match, int flags, mode_t mode);

  struct Pending {
    Entry entry;  // its `file` is what the text is to replace, if anything
    Fd text;
    std::shared_ptr<Subtree> writer;
  };
  [[nodiscard]] bool has_pending() const { return !pending_.empty(); }
  enum class Which : uint8_t { closed, all };
  std::vector<Pending> take_pending(Which which);

  static Denial denial(const std::string& path, const std::string& reason);

 private:
  using Reason = std::optional<std::string>;  // why not

  Reason vet(const Entry& entry, const PathMatch& match, const std::string& text);
  Reason vet_pointer(const Entry& entry, const std::string& current, const std::string& text);
  static std::string as_installed(const Entry& entry, GitPart part, std::string text);
  Reason adopt(const std::string& top, const Location& folder, const std::string& path, size_t& entries_left);
  Reason adopt(const Location& folder, const std::string& path);

  FileGuard& guard_;
  std::vector<Pending> pending_;
};

}  // namespace sbx
