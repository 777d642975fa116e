#include "journal/recording/scope.h"

#include <algorithm>

#include "base/path.h"

namespace sbx::journal {
namespace {

// 0 if none of the folders holds the path.
size_t length_of_deepest(const Strings& folders, std::string_view path) {
  size_t length = 0;
  for (const std::string& folder : folders) {
    if (is_within(path, folder)) length = std::max(length, folder.size());
  }
  return length;
}

}  // namespace

Scope::Coverage Scope::of(std::string_view path, bool is_folder) const {
  const size_t root = length_of_deepest(roots, path);
  if (root == 0 || root < length_of_deepest(scratch, path)) return {};
  for (size_t end = root; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    if (end == path.size() && !is_folder) break;
    const std::string_view folder = path.substr(0, end);
    const std::string_view name = base_name(folder);
    if (name == ".git") break;  // a branch can have any name
    const auto names_it = [&](std::string_view pattern) {
      const char first = pattern.front();
      if (first != name.front() && first != '/' && first != '*') return false;  // this runs for every change
      return first == '/' ? parent_path(folder) == workspace && matches_wildcard(pattern.substr(1), name)
                          : matches_wildcard(pattern, name);
    };
    if (std::ranges::any_of(skip, names_it)) return {false, folder};
  }
  return {true};
}

}  // namespace sbx::journal
