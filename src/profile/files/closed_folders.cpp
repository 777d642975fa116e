#include "profile/files/closed_folders.h"

#include <algorithm>

#include "base/path.h"
#include "profile/places.h"
#include "rules/git/layout.h"

namespace sbx {

Strings closed_folders(const std::string& workspace, const Environment& environment, const Places& places) {
  Strings folders;
  Resolver resolver;
  for (const std::string& folder :
       {places.home, account_home(), value_of(environment, "XDG_RUNTIME_DIR"),
        "/run/user/" + std::to_string(::geteuid()), std::string("/home"), std::string("/root")}) {
    if (!folder.starts_with('/') || contains(folders, folder)) continue;
    // An enclosing sandbox has pointed $XDG_RUNTIME_DIR at a folder of its own.
    if (is_sbx_folder(folder, places)) continue;
    const Resolution place = resolver.resolve(folder);
    // The home of a system account is often a folder of the system's, such as /usr/sbin.
    const bool is_of_system = place.path == "/" || place.path == "/tmp" || place.path == "/var" ||
                              place.path == "/var/tmp" || place.path == "/run" || is_within(place.path, "/dev") ||
                              is_within(place.path, "/proc") || base_name(place.path) == "bin" ||
                              base_name(place.path) == "sbin" ||
                              (is_within(place.path, "/usr") && !is_within(place.path, "/usr/home"));
    if (S_ISDIR(place.type) && !is_of_system && !(places.is_project && is_within(place.path, workspace))) {
      folders.push_back(folder);
    }
  }
  return folders;
}

void drop_needless_closings(std::vector<FileRule>& rules) {
  Strings needless;
  for (const FileRule& closing : rules) {
    if (closing.kind != PathKind::closed) continue;
    const auto hides_it = [&](const FileRule& rule) {
      return rule.effect == Effect::none && rule.kind != PathKind::closed && rule.pattern.empty() &&
             is_within(closing.path, rule.path);
    };
    if (std::ranges::any_of(rules, hides_it)) needless.push_back(closing.path);
  }
  std::erase_if(rules,
                [&](const FileRule& rule) { return rule.kind == PathKind::closed && contains(needless, rule.path); });
}

std::vector<Resolution> places_of_work(const std::string& workspace, const Places& places, Resolver& resolver) {
  const std::string home = resolver.resolve(places.home).path;
  if (!places.is_project) {
    // Settings and logins lie in the home's dot folders, and are no one's work.
    const bool is_for_work = !is_within(home, places.start) && !places.start.starts_with(home + "/.");
    return is_for_work && !places.start.empty() ? std::vector{resolver.resolve(places.start)}
                                                : std::vector<Resolution>();
  }
  const std::string top = work_tree_top(workspace);
  if (top.empty() || is_within(home, top)) return {resolver.resolve(workspace)};
  std::vector<Resolution> found = {resolver.resolve(top)};
  const GitLayout layout = find_git_layout(resolver, child_path(top, ".git"));
  if (is_linked_worktree(resolver, layout)) {
    found.push_back(layout.common);
  } else if (!is_within(layout.directory.path, top) && is_separate_git_directory(resolver, layout)) {
    found.push_back(layout.directory);
  }
  return found;
}

}  // namespace sbx
