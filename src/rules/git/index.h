#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// git's index, versions 2 to 4. A sandbox can have written it, so no count or length in it is believed.
namespace sbx {

constexpr size_t largest_index = 512 << 20;

// What git remembers of a file, to tell without reading it that it has not changed.
struct FileStamp {
  uint32_t changed = 0, changed_nanoseconds = 0, modified = 0, modified_nanoseconds = 0;
  uint32_t device = 0, inode = 0, owner = 0, group = 0, size = 0;

  static FileStamp of(const struct stat& file);
};

struct IndexEntry {
  std::string_view path;  // relative to the top of the work tree
  std::string_view object;
  uint32_t mode = 0;
  FileStamp stamp;
  bool assumes_unchanged = false;
  bool skips_work_tree = false;
  bool is_only_intended = false;  // as after `git add -N`, so no tree gets it
  bool has_conflict = false;      // then the path has one entry for each side

  [[nodiscard]] bool is_submodule() const { return mode == 0160000; }
};

// Visits each entry whose content git has. `hash_size` is 20 for SHA-1 and 32 for SHA-256.
// Returns the name of the file beside it that holds the rest of a split index, or an empty one; nothing if it is
// damaged.
std::optional<std::string> read_index(std::string_view bytes, size_t hash_size,
                                      const std::function<void(const IndexEntry&)>& visit);

// The index after `edit` has seen those same entries. It may change all but `path` and `has_conflict`.
std::optional<std::string> edit_index(std::string_view bytes, size_t hash_size,
                                      const std::function<void(IndexEntry&)>& edit);

}  // namespace sbx
