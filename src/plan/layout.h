#pragma once

#include <string_view>
#include <vector>

#include "rules/file_tree.h"

namespace sbx {

// The file rules that still count once every later or deeper one has had its say, sorted by what the kernel can do
// about them.
class Layout {
 public:
  explicit Layout(const Policy& policy);

  [[nodiscard]] PathMatch match(std::string_view path) const { return tree_.match(path, disk_); }
  [[nodiscard]] const FileTree& tree() const { return tree_; }
  [[nodiscard]] bool in_writable_tree(std::string_view path) const;
  [[nodiscard]] bool devices_can_be_listed() const;  // everywhere in /dev
  [[nodiscard]] bool hides_within(std::string_view directory) const;
  // A rule on a place that the namespace path mounts anew, where mounts cannot honour it. Null if there is none.
  [[nodiscard]] const FileRule* grant_on_own_mounts() const;
  [[nodiscard]] const FileRule* hole_on_own_mounts() const;

  std::vector<const FileRule*> readable;  // the writable ones too
  std::vector<const FileRule*> writable;
  std::vector<const FileRule*> holes;  // `none`, where leaving it out of the grants is enough
  Strings folders_of_logins;           // each has a hole, and so is granted entry by entry
  bool hides_by_name = false;          // a `none` pattern, or a `none` in a writable tree or spelled unlike its grant

 private:
  FileTree tree_;
  PathDisk disk_;
};

// Whether the path lies in the directory, but only because letter case is ignored on the way.
bool is_within_but_for_case(std::string_view path, std::string_view directory, const Disk& disk);

}  // namespace sbx
