#include "profile/tools/tool_files.h"

#include <algorithm>
#include <unordered_set>

#include "base/files.h"
#include "base/path.h"
#include "profile/places.h"
#include "profile/secrets/scrubbing.h"
#include "profile/tools/git_settings.h"
#include "profile/tools/tools.h"

namespace sbx {
namespace {

constexpr size_t most_files_in_folder = 64;

// Hundreds of paths are named and few exist, so the folders that hold most of them are listed, once each.
class Listings {
 public:
  void add_home(const std::string& home) {
    if (home.size() < 2) return;
    for (const char* folder : {"/.config", "/.local/share", "/.local/state", "/.cache", ""}) {
      folders_.push_back({home + folder});
    }
  }

  // The listed folder that has nothing on the way to the path, or null if the path may exist.
  const std::string* lacking(std::string_view path) {
    const auto folder = std::ranges::find_if(
        folders_, [&](const Folder& one) { return path.size() > one.path.size() && is_within(path, one.path); });
    if (folder == folders_.end()) return nullptr;
    if (!std::exchange(folder->was_tried, true)) list(*folder);
    path.remove_prefix(folder->path.size() + 1);
    const bool is_lacking = folder->is_known && !folder->names.contains(lowercase(path.substr(0, path.find('/'))));
    return is_lacking ? &folder->path : nullptr;
  }

 private:
  struct Folder {
    std::string path;
    std::unordered_set<std::string> names{"", ".", ".."};  // in lower case, as the folder may ignore case
    bool was_tried = false, is_known = false;
  };

  static void list(Folder& folder) {
    Result<std::vector<DirectoryEntry>> entries = list_directory(AT_FDCWD, folder.path);
    folder.is_known = entries || entries.failed_with(ENOENT);
    for (const DirectoryEntry& entry : std::move(entries).value_or({})) folder.names.insert(lowercase(entry.name));
  }

  std::vector<Folder> folders_;
};

void add_absent(std::vector<AbsentPaths>& groups, std::string_view folder, std::string path) {
  auto group = std::ranges::find(groups, folder, &AbsentPaths::folder);
  if (group == groups.end()) group = groups.insert(group, AbsentPaths{.folder = std::string(folder)});
  group->paths.push_back(std::move(path));
}

class ToolFileSearch {
 public:
  ToolFileSearch(const Policy& policy, const Environment& environment, const Policy* outer)
      : policy_(policy), environment_(environment), outer_(outer) {
    // A changed $HOME must not uncover what is hidden in the real one.
    if (std::string home = account_home(); home != policy.places.home) other_.home = std::move(home);
    listings_.add_home(policy.places.home);
    listings_.add_home(other_.home);
  }

  ToolFiles finish() && {
    for (const Tool* tool : known_tools(policy_.tools)) {
      for (const std::string& key : tool->read) add_existing(*tool, key, found_.readable);
      for (const std::string& key : tool->owner_checked) add_existing(*tool, key, found_.owner_checked);
      for (const std::string& key : tool->credentials) add_credential(*tool, key);
      for (const Tool::Settings& entry : tool->settings) add_settings(*tool, entry);
    }
    for (ToolPath& cache : in_both_homes({}, "$XDG_CACHE_HOME/sbx")) found_.caches.push_back(std::move(cache.path));
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::vector<ToolPath> in_both_homes(const Tool& tool, std::string_view key) const {
    std::vector<ToolPath> paths = tool_paths(tool, key, environment_, policy_.places);
    std::erase_if(paths,
                  [&](const ToolPath& one) { return one.by_variable && !can_hold_credentials(one.path, policy_); });
    if (other_.home.empty() || key.starts_with('/')) return paths;
    std::ranges::move(tool_paths(tool, key, {}, other_), std::back_inserter(paths));
    return paths;
  }

  void add_existing(const Tool& tool, std::string_view key, Strings& paths) {
    if (outer_ != nullptr) return;
    const size_t pattern = contains(key, '*') ? key.rfind('/', key.find('*')) : key.size();
    for (const ToolPath& one : tool_paths(tool, key.substr(0, pattern), environment_, policy_.places)) {
      if (listings_.lacking(one.path) != nullptr) continue;
      std::ranges::move(matching_paths(one.path, key.substr(pattern)), std::back_inserter(paths));
    }
  }

  void hide(std::string path, int layer, std::string_view origin) {
    found_.hidden.push_back({.key = ".",
                             .base = std::move(path),
                             .kind = PathKind::credential,
                             .layer = layer,
                             .origin = std::string(origin)});
  }

  void add_credential(const Tool& tool, const std::string& key) {
    for (ToolPath& one : in_both_homes(tool, key)) {
      if (const std::string* folder = listings_.lacking(one.path)) {
        add_absent(found_.absent_credentials, *folder, std::move(one.path));
      } else {
        hide(std::move(one.path), 1, tool_origin::credential);
      }
    }
  }

  // Only what the enclosing sandbox uncovered by name can still hold a secret that a command can read.
  [[nodiscard]] bool is_settled(const std::string& path) const {
    return outer_ != nullptr && std::ranges::none_of(outer_->files.rules, [&](const FileRule& rule) {
             return rule.path == path && rule.layer > 0 &&
                    (rule.effect == Effect::read || rule.effect == Effect::write);
           });
  }

  // Null unless it is a regular file.
  const SettingsFile* read_settings(const std::string& path, const Tool::Settings& entry, int depth = 0) {
    if (const auto known = found_.files.find({path, entry.format}); known != found_.files.end()) return &known->second;
    Resolution place = resolver_.resolve(path);
    if (!S_ISREG(place.type) || is_settled(place.path)) return nullptr;
    SettingsFile& file = found_.files[{path, entry.format}] = {.path = path, .place = std::move(place)};
    const Result<std::string> text = read_file(AT_FDCWD, file.place.path, largest_settings);
    if (text) file.text = without_secrets(entry.format, *text);
    file.has_secret = !text || file.text != *text;
    // In layer 0, so that any other rule on the same path decides instead.
    if (file.has_secret) hide(path, 0, tool_origin::secret);
    if (text && entry.format == SettingsFormat::git && depth < deepest_git_include) {
      for (const std::string& included : git_includes(*text, path, policy_.places.home)) {
        read_settings(included, entry, depth + 1);
      }
    }
    if (file.has_secret && entry.whole) file.text.reset();
    return &file;
  }

  FoundSettings settings_at(const std::string& path, const Tool::Settings& entry) {
    FoundSettings found{.entry = &entry};
    const std::string* folder = listings_.lacking(path);
    const mode_t type = folder == nullptr ? resolver_.resolve(path).type : 0;
    if (type == 0 && entry.format != SettingsFormat::shell) {
      add_absent(found_.absent_settings, folder == nullptr ? parent_path(path) : *folder, path);
    }
    Strings paths;
    if (S_ISREG(type)) paths.push_back(path);
    found.is_folder = S_ISDIR(type) && entry.variable.empty();
    if (found.is_folder) {
      for (const DirectoryEntry& one : list_directory(AT_FDCWD, path).value_or({})) {
        paths.push_back(child_path(path, one.name));
      }
    }
    if (paths.size() > most_files_in_folder) {
      hide(path, 0, tool_origin::secret);
      paths = {};
      found.files.push_back(
          &(found_.files[{path, entry.format}] = {.path = path, .place = resolver_.resolve(path), .has_secret = true}));
    }
    for (const std::string& one : paths) {
      if (const SettingsFile* file = read_settings(one, entry)) found.files.push_back(file);
    }
    return found;
  }

  // As for a file in each installed version, any of which the tool may come to read.
  void add_each_match(const Tool& tool, std::string_view key, const Tool::Settings& entry) {
    const size_t pattern = key.rfind('/', key.find('*'));
    for (const ToolPath& one : in_both_homes(tool, key.substr(0, pattern))) {
      if (listings_.lacking(one.path) != nullptr) continue;
      for (const std::string& path : matching_paths(one.path, key.substr(pattern))) {
        if (const SettingsFile* file = read_settings(path, entry)) {
          found_.settings.push_back({.entry = &entry, .files = {file}});
        }
      }
    }
  }

  // The tool reads the first that exists, or with git all of them. The others are searched for secrets all the same.
  void add_settings(const Tool& tool, const Tool::Settings& entry) {
    FoundSettings used{.entry = &entry};
    bool is_chosen = false;
    for (const std::string& key : entry.paths) {
      if (contains(key, '*')) {
        add_each_match(tool, key, entry);
        continue;
      }
      for (const ToolPath& one : in_both_homes(tool, key)) {
        const FoundSettings found = settings_at(one.path, entry);
        if (found.files.empty()) continue;
        const std::vector<ToolPath> own = tool_paths(tool, key, environment_, policy_.places);
        const bool is_git = entry.format == SettingsFormat::git;
        const auto rank = std::ranges::find(own, one.path, &ToolPath::path);
        if (is_chosen || rank == own.end() || (is_git && rank != own.begin())) continue;
        used.files.insert(used.files.end(), found.files.begin(), found.files.end());
        used.is_folder = found.is_folder;
        is_chosen = !is_git;
      }
      // A variable that names the very file keeps the tool from the others, even if there is no such file.
      if (key.starts_with('$') && !contains(key, '/') && !entry.variable.empty() &&
          lowercase(key.substr(1)) == lowercase(entry.variable) && !value_of(environment_, key.substr(1)).empty()) {
        is_chosen = true;
      }
    }
    if (!used.files.empty() || (entry.format == SettingsFormat::git && !is_chosen)) {
      found_.settings.push_back(std::move(used));
    }
  }

  const Policy& policy_;
  const Environment& environment_;
  const Policy* outer_;
  Places other_;
  Listings listings_;
  Resolver resolver_;
  ToolFiles found_;
};

}  // namespace

ToolFiles find_tool_files(const Policy& policy, const Environment& environment, const Policy* outer) {
  return ToolFileSearch(policy, environment, outer).finish();
}

// In a nested run, the outer one has pointed some variables into its cache.
bool can_hold_credentials(const std::string& path, const Policy& policy) {
  const Places& places = policy.places;
  const auto is_in = [&](const std::string& folder) { return !folder.empty() && is_within(path, folder); };
  return !is_in("/dev") && !is_in("/proc") && !is_in(places.cache) && !is_in(places.private_tmp) && path != "/tmp" &&
         !is_within(policy.files.workspace, path) && !is_within(places.home, path);
}

void add_probes(Policy& policy, const Environment& environment) {
  // The supervisor sees paths with their links resolved.
  Places places = policy.places;
  if (!places.home.empty()) places.home = Resolver().resolve(places.home).path;
  const auto add = [&](const Tool& tool, const Strings& keys, Strings& probes) {
    for (const std::string& key : keys) {
      for (ToolPath& one : tool_paths(tool, key, environment, places)) probes.push_back(std::move(one.path));
    }
  };
  for (const Tool* tool : known_tools(policy.tools)) {
    add(*tool, tool->probes, policy.files.harmless_probes);
    add(*tool, tool->write_probes, policy.files.harmless_writes);
  }
}

}  // namespace sbx
