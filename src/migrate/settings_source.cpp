#include "migrate/settings_source.h"

#include "base/path.h"
#include "profile/places.h"
#include "rules/resolver.h"

namespace sbx {

SettingsSource locate_settings(const std::string& file, const Environment& environment) {
  SettingsSource source{.home = find_places(environment).home};
  const std::string start = real_path(".", "the current directory");
  Resolver resolver;
  std::string user_folder = child_path(source.home, ".claude");
  if (const std::string moved = value_of(environment, "CLAUDE_CONFIG_DIR"); !moved.empty()) {
    source.claude_folder = user_folder = resolver.resolve(start, moved).path;
  }

  // The user's file is often a link into their dotfiles, and may be named by either path.
  const std::string target = resolver.resolve(start, file).path;
  const std::string_view name = base_name(file);
  const Resolution folder = resolver.resolve(start, file.substr(0, file.size() - name.size()));
  const std::string& named_folder = folder.final_links.empty() ? folder.path : folder.final_links.front();
  if (target == resolver.resolve(user_folder, "settings.json").path) {
    source.scope = Scope::user;
  } else if (is_within(folder.path, resolver.resolve(managed_claude_folder).path)) {
    source.scope = Scope::managed;
  } else if (base_name(named_folder) == ".claude" && (name == "settings.json" || name == "settings.local.json")) {
    source.scope = Scope::project;
    source.project = parent_path(named_folder);
  }
  return source;
}

}  // namespace sbx
