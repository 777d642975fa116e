#include "profile/tools/tools.h"

#include <dirent.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "profile/built_in_profiles.h"
#include "profile/language/read_tool.h"
#include "profile/places.h"

namespace sbx {
namespace {

constexpr size_t most_user_tools = 256;

constexpr auto usual_folders =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"XDG_CONFIG_HOME", "/.config"},
                                                                  {"XDG_DATA_HOME", "/.local/share"},
                                                                  {"XDG_CACHE_HOME", "/.cache"},
                                                                  {"XDG_STATE_HOME", "/.local/state"}});

const std::vector<Tool>& decoded_tools() {
  static const auto tools = wire::decode<std::vector<Tool>>(built_in_tools());
  return tools;
}

// Settings that are no longer searched for secrets are hidden whole.
void keep_hidden(const Tool& built_in, Tool& replacement) {
  Strings& credentials = replacement.credentials;
  credentials.insert(credentials.end(), built_in.credentials.begin(), built_in.credentials.end());
  replacement.path_lists.insert(replacement.path_lists.end(), built_in.path_lists.begin(), built_in.path_lists.end());
  for (const Tool::Settings& settings : built_in.settings) {
    for (const std::string& path : settings.paths) {
      const auto covers_it = [&](const Tool::Settings& other) {
        return other.format == settings.format && contains(other.paths, path);
      };
      if (std::ranges::none_of(replacement.settings, covers_it)) credentials.push_back(path);
    }
  }
}

std::string joined(std::string_view folder, std::string_view rest) {
  while (folder.ends_with('/')) folder.remove_suffix(1);
  std::string path;
  path.reserve(folder.size() + rest.size() + 1);
  if (path.append(folder).append(rest).empty()) path = "/";
  return path;
}

}  // namespace

std::vector<Tool> load_user_tools(const Places& places, Strings& files) {
  if (places.config.empty()) return {};
  const std::string folder = child_path(places.config, "tools");
  Result<std::vector<DirectoryEntry>> entries = list_directory(AT_FDCWD, folder);
  // A folder that is there must be read, since a tool's file may name credentials.
  if (entries.failed_with(ENOENT) || (!entries && !stat_at(AT_FDCWD, folder))) return {};
  if (!entries) throw Failure("cannot read " + folder + ": " + error_text(entries.error().code));
  std::erase_if(*entries, [](const DirectoryEntry& one) { return one.name[0] == '.' || !one.name.ends_with(".toml"); });
  if (entries->size() > most_user_tools) {
    throw Failure(folder + " has more than " + std::to_string(most_user_tools) + " tools");
  }
  std::ranges::sort(*entries, {}, &DirectoryEntry::name);
  std::vector<Tool> tools;
  for (const DirectoryEntry& entry : *entries) {
    Tool& tool = tools.emplace_back(read_tool(files.emplace_back(child_path(folder, entry.name))));
    const auto built_in = std::ranges::find(decoded_tools(), tool.name, &Tool::name);
    if (built_in != decoded_tools().end()) keep_hidden(*built_in, tool);
  }
  return tools;
}

std::vector<const Tool*> known_tools(const ToolPolicy& policy) {
  std::vector<const Tool*> tools;
  for (const Tool& tool : decoded_tools()) {
    if (std::ranges::find(policy.users, tool.name, &Tool::name) == policy.users.end()) tools.push_back(&tool);
  }
  for (const Tool& tool : policy.users) tools.push_back(&tool);
  return tools;
}

std::vector<ToolPath> tool_paths(const Tool& tool, std::string_view key, const Environment& environment,
                                 const Places& places) {
  const std::string_view start = key.substr(0, key.find('/'));
  const std::string_view rest = key.substr(start.size());
  std::vector<ToolPath> paths;
  if (start.empty()) paths.push_back({std::string(key)});
  if (start == "~" && !places.home.empty()) paths.push_back({joined(places.home, rest)});
  if (!start.starts_with('$')) return paths;

  const std::string_view name = start.substr(1);
  if (const auto variable = environment.find(name); variable != environment.end()) {
    for (const std::string_view folder : split(variable->second, contains(tool.path_lists, name) ? ':' : '\0')) {
      if (folder.starts_with('/') && !is_sbx_folder(folder, places)) paths.push_back({joined(folder, rest), true});
      // Shells expand the variables that name their start-up files, and many tools take a `~`.
      const std::string_view first = folder.substr(0, folder.find('/'));
      if ((first == "~" || first == "$HOME" || first == "${HOME}") && !places.home.empty()) {
        paths.push_back({joined(joined(places.home, folder.substr(first.size())), rest), true});
      }
    }
  }
  for (const auto& [variable, folder] : usual_folders) {
    if (variable != name || places.home.empty()) continue;
    std::string usual = joined(places.home, folder) += rest;
    if (!paths.empty() && paths.back().path == usual) paths.pop_back();
    paths.push_back({std::move(usual)});
  }
  return paths;
}

Strings matching_paths(const std::string& folder, std::string_view pattern) {
  constexpr size_t most_matches = 1024;
  Strings matches{folder};
  const std::vector<std::string_view> names = split(pattern, '/');
  for (const std::string_view& name : names) {
    for (const std::string& above : std::exchange(matches, {})) {
      if (!contains(name, '*')) {
        matches.push_back(child_path(above, name));
        continue;
      }
      for (const DirectoryEntry& entry : list_directory(AT_FDCWD, above).value_or({})) {
        const bool fits = matches_wildcard(name, entry.name) && (entry.type == DT_DIR || &name == &names.back());
        if (fits && matches.size() < most_matches) matches.push_back(child_path(above, entry.name));
      }
    }
  }
  return matches;
}

}  // namespace sbx
