#include "profile/files/planted_links.h"

#include <algorithm>

#include "base/path.h"

namespace sbx {

bool passes_planted_link(const Resolution& place, const std::string& workspace, const Places& places) {
  if (place.links.empty()) return false;
  const std::string home = Resolver().resolve(places.home).path;
  // Without a repository, a dot folder of the home is where the user's own links are.
  const bool is_for_work = places.is_project || !workspace.starts_with(home + "/.");
  return std::ranges::any_of(place.links, [&](const std::string& link) {
    if (!places.settings.empty() && is_within(link, parent_path(places.settings))) return true;
    std::string_view top = parent_path(link);
    for (; !is_within(home, top); top = parent_path(top)) {
      const bool is_project = (top == workspace && is_for_work) || stat_at(AT_FDCWD, child_path(top, ".git"));
      if (is_project) return !is_within(place.path, top);
    }
    return is_within(link, "/tmp") && !is_within(link, home);
  });
}

}  // namespace sbx
