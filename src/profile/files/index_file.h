#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// git's index, versions 2 to 4. A sandbox can have written it, so no count or length in it is believed.
namespace sbx {

struct IndexEntry {
  std::string_view path;  // relative to the top of the work tree
  bool is_submodule = false;
};

// Visits each entry whose content git has. `hash_size` is 20 for SHA-1 and 32 for SHA-256.
// Returns the name of the file beside it that holds the rest of a split index, or an empty one; nothing if it is
// damaged.
std::optional<std::string> read_index(std::string_view bytes, size_t hash_size,
                                      const std::function<void(const IndexEntry&)>& visit);

}  // namespace sbx
