#include "rules/links.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <deque>

#include "base/path.h"
#include "rules/protected_names.h"

namespace sbx {
namespace {

// A hidden folder often has a link to an interpreter or a library, which everything else needs too.
bool belongs_to_system(std::string_view path) {
  constexpr auto folders =
      std::to_array<std::string_view>({"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share",
                                       "/usr/include", "/usr/local/bin", "/usr/local/lib", "/bin", "/sbin", "/lib",
                                       "/lib64", "/nix/store", "/gnu/store", "/snap", "/proc", "/sys"});
  const bool is_device = is_within(path, "/dev") && !is_within(path, "/dev/shm");
  return is_device || std::ranges::any_of(folders, [&](std::string_view folder) { return is_within(path, folder); });
}

}  // namespace

std::vector<Resolution> links_beneath(Resolver& resolver, const Resolution& folder, Search search) {
  if (!S_ISDIR(folder.type) || belongs_to_system(folder.path)) return {};
  std::vector<Resolution> found;
  Strings covered = {folder.path};
  const auto is_covered = [&](const std::string& path) {
    return std::ranges::any_of(covered, [&](const std::string& top) { return is_within(path, top); });
  };
  auto left = static_cast<off_t>(search);
  for (std::deque<std::string> pending = {folder.path}; !pending.empty() && left > 0; pending.pop_front()) {
    const std::string& directory = pending.front();
    const Location at = resolver.locate(directory);
    constexpr off_t usual_size = 4096;  // a larger folder counts as several
    const off_t cost = std::max<off_t>(stat_at(at.base, at.path).value_or({}).st_size / usual_size, 1);
    if (cost > static_cast<off_t>(Search::full)) continue;
    left -= cost;
    for (const DirectoryEntry& entry : list_directory(at.base, at.path).value_or({})) {
      if (entry.type != DT_DIR && entry.type != DT_LNK) continue;
      if (contains(protected_names().dependency_folders, entry.name)) continue;
      if (entry.type == DT_DIR) {
        pending.push_back(child_path(directory, entry.name));
        continue;
      }
      Resolution target = resolver.resolve(directory, entry.name);
      if (target.links.empty() || belongs_to_system(target.path) || is_within(directory, target.path)) continue;
      if (is_covered(target.path) && std::ranges::all_of(target.links, is_covered) &&
          std::ranges::all_of(target.detours, is_covered)) {
        continue;
      }
      if (S_ISDIR(target.type) && !is_covered(target.path) && std::ssize(covered) < static_cast<off_t>(search)) {
        covered.push_back(target.path);
        pending.push_back(target.path);
      }
      found.push_back(std::move(target));
    }
  }
  return found;
}

}  // namespace sbx
