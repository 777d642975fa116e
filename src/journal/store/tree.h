#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "journal/recording/format.h"

namespace sbx::journal {

// Absolute, with no ".", ".." or empty name, and within one of the roots.
bool is_plain_path_within(std::string_view path, const Strings& roots);

// The real files, reached by their paths with no link followed on the way.
class Tree {
 public:
  // Within `forced`, a mode that keeps the owner out is lifted for as long as the Tree lasts.
  explicit Tree(Strings forced = {}) : forced_(std::move(forced)) {}
  Tree(const Tree&) = delete;
  Tree(Tree&&) = delete;
  Tree& operator=(const Tree&) = delete;
  Tree& operator=(Tree&&) = delete;
  ~Tree();

  // Nothing is at a path that has a link or a file on the way.
  Result<State> state(const std::string& path);
  Result<Fd> open_file(const std::string& path);
  Result<std::vector<DirectoryEntry>> list(const std::string& path);

  // The folder that holds the path, ready for a change. It is good until the next call.
  Result<int> writable_parent(const std::string& path);
  // Gives a folder its own mode back, before it is removed or given another.
  void release(const std::string& folder);

 private:
  Result<int> folder(std::string_view path);
  Result<Fd> walk_to(std::string_view path);
  void lift(int folder, std::string_view path, mode_t needed);

  Strings forced_;
  std::string last_path_;
  Fd last_;
  bool last_is_writable_ = false;
  std::map<std::string, mode_t, std::less<>> lifted_;
};

}  // namespace sbx::journal
