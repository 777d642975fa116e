#pragma once

#include <string_view>
#include <vector>

#include "policy/file_tree.h"

namespace sbx {

// The file rules that still count once every later or deeper one has had its say, sorted by what the kernel can do
// about them.
class Layout {
 public:
  explicit Layout(const Policy& policy);

  [[nodiscard]] Standing standing(std::string_view path) const { return tree_.standing(path, disk_); }
  [[nodiscard]] const FileTree& tree() const { return tree_; }
  [[nodiscard]] bool in_writable_tree(std::string_view path) const;
  [[nodiscard]] bool devices_can_be_listed() const;  // everywhere in /dev

  std::vector<const FileRule*> readable;  // the writable ones too
  std::vector<const FileRule*> writable;
  std::vector<const FileRule*> holes;  // `none`, where leaving it out of the grants is enough
  bool hides_by_name = false;          // a `none` pattern, or a `none` in a writable tree

 private:
  FileTree tree_;
  PathDisk disk_;
};

}  // namespace sbx
