#include "profile/tools/tool_settings.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "profile/files/path_key.h"
#include "profile/tools/git_settings.h"
#include "rules/rule_list.h"

namespace sbx {
namespace {

using Access = std::span<const ToolAccess* const>;

bool may_use(Access access, const Resolution& place) {
  return std::ranges::all_of(access, [&](const ToolAccess* one) { return one->may_use(place); });
}

bool is_readable(Access access, const std::string& path) {
  return std::ranges::all_of(access, [&](const ToolAccess* one) { return one->match(path).effect() != Effect::none; });
}

bool can_be_made(std::string_view folder) {
  if (!Resolver().resolve(folder).links.empty()) return false;
  while (folder != "/" && !stat_at(AT_FDCWD, std::string(folder))) folder = parent_path(folder);
  const std::string nearest(folder);
  // A full disk must not stop the command that would make room.
  struct statvfs disk {};
  rlimit size{};
  if (::statvfs(nearest.c_str(), &disk) < 0 || disk.f_bavail * disk.f_frsize < largest_settings) return false;
  if (::getrlimit(RLIMIT_FSIZE, &size) < 0 || size.rlim_cur < largest_settings) return false;
  return S_ISDIR(stat_at(AT_FDCWD, nearest).value_or({}).st_mode) && ::access(nearest.c_str(), W_OK | X_OK) == 0;
}

class Handover : public GitSettingsSource {
 public:
  Handover(const ToolFiles& found, Access access, const Policy& policy, const Environment& environment)
      : found_(found), access_(access), policy_(policy), environment_(environment) {}

  HandedSettings finish() && {
    for (const FoundSettings& settings : found_.settings) {
      if (settings.entry->format == SettingsFormat::git) {
        add_git(settings);
        continue;
      }
      for (const SettingsFile* file : settings.files) add(settings, *file);
    }
    return std::move(handed_);
  }

 private:
  [[nodiscard]] bool can_be_changed(const std::string& path) const override {
    const PathMatch match = access_.front()->match_unguarded(path);
    return match.effect() == Effect::write && match.protection == nullptr;
  }

  // The user has named it, or lets it be changed, and so means the tool to have the original.
  [[nodiscard]] bool is_uncovered(const SettingsFile& file) const {
    const std::string& path = file.place.path;
    return is_readable(access_, path) && (access_.front()->match(path).access->path == path || can_be_changed(path));
  }

  bool has_store() {
    if (!has_store_) {
      const std::string& store = policy_.places.settings;
      const auto denies = [&](const ToolAccess* one) { return one->match_unguarded(store).is_denied(); };
      has_store_ = !store.empty() && std::ranges::none_of(access_, denies) && can_be_made(store);
    }
    return *has_store_;
  }

  bool can_point_at_copy(const std::string& variable) {
    const EnvironmentPolicy& rules = policy_.environment;
    const bool is_users = (contains(rules.pass, variable) && environment_.contains(variable)) ||
                          contains(rules.remove, variable) ||
                          std::ranges::find(rules.set, variable, &Assignment::name) != rules.set.end();
    return !variable.empty() && !is_users && has_store();
  }

  [[nodiscard]] bool is_also_opened_in_place(const Tool::Settings& entry) const {
    return std::ranges::any_of(entry.in_place_with, [&](const std::string& name) {
      return static_cast<bool>(stat_at(AT_FDCWD, child_path(policy_.files.workspace, name)));
    });
  }

  // A variable that the user passes may keep the tool out of the cache.
  [[nodiscard]] bool may_pass_the_cache_by(const Tool::Settings& entry) const {
    const EnvironmentPolicy& rules = policy_.environment;
    return std::ranges::any_of(entry.paths, [&](const std::string& key) {
      const std::string name = key.starts_with('$') ? key.substr(1, key.find('/') - 1) : "";
      return contains(rules.pass, name) || contains(rules.remove, name) ||
             std::ranges::find(rules.set, name, &Assignment::name) != rules.set.end();
    });
  }

  void grant(const Resolution& place) {
    list_.pin_the_way(place, tool_origin::place);
    if (!is_readable(access_, place.path) && granted_.insert(place.path).second) {
      handed_.rules.push_back(tool_grant(place.path));
    }
  }

  // False if the tool must do without the file.
  bool admit(const SettingsFile& file, SettingsFormat format, bool in_place) {
    if (!may_use(access_, file.place)) return false;
    if (!file.has_secret) grant(file.place);
    if (!file.has_secret || is_readable(access_, file.place.path)) return true;
    if (!file.text && format != SettingsFormat::shell && granted_.insert(file.place.path).second) {
      handed_.notices.push_back("hiding " + file.path +
                                ", as sbx cannot give its tool the settings without the secrets; " +
                                shell_line({"--read", file.path}) + " uncovers it whole");
    }
    if (file.text && in_place && granted_.insert(file.place.path).second) {
      Strings names = {std::string(base_name(file.place.path))};
      for (const std::string& link : file.place.final_links) names.emplace_back(base_name(link));
      handed_.stand_ins.push_back({file.place.path, *file.text, std::move(names)});
    }
    return file.text.has_value();
  }

  SettingsCopy& store(std::string_view name, std::string text, Strings originals) {
    const std::string folder = child_path(policy_.places.settings, fingerprint(text));
    if (granted_.insert(folder).second) handed_.rules.push_back(read_grant(folder, tool_origin::copy));
    return handed_.copies.emplace_back(
        SettingsCopy{.path = child_path(folder, name), .text = std::move(text), .originals = std::move(originals)});
  }

  void add(const FoundSettings& settings, const SettingsFile& file) {
    const Tool::Settings& entry = *settings.entry;
    const bool uncovered = is_uncovered(file);
    const bool by_variable = !uncovered && can_point_at_copy(entry.variable);
    const bool by_cache = !entry.copy_into.empty() && !may_pass_the_cache_by(entry);
    if (!admit(file, entry.format, (!by_variable && !by_cache) || is_also_opened_in_place(entry))) return;
    if (by_variable && file.text) {
      SettingsCopy& copy = store(base_name(file.path), *file.text, {file.place.path});
      copy.variable = entry.variable;
      copy.replaces = file.path;
    }
    if (entry.copy_into.empty()) return;
    const std::string folder =
        settings.is_folder ? child_path(entry.copy_into, base_name(parent_path(file.path))) : entry.copy_into;
    handed_.cached.push_back({.path = child_path(folder, base_name(file.path)),
                              .original = file.place.path,
                              .text = uncovered ? std::nullopt : file.text});
  }

  void add_git(const FoundSettings& settings) {
    const bool any_uncovered =
        std::ranges::any_of(settings.files, [&](const auto* file) { return is_uncovered(*file); });
    copies_git_ = !any_uncovered && can_point_at_copy(settings.entry->variable);
    git_in_place_ = !copies_git_ || is_also_opened_in_place(*settings.entry);
    Strings paths;
    Strings originals;
    for (const SettingsFile* file : settings.files) {
      paths.push_back(file->path);
      if (may_use(access_, file->place)) originals.push_back(file->place.path);
    }
    std::string text = joined_git_config(paths, *this, environment_, policy_.places.home);
    if (!copies_git_ || (text.empty() && originals.empty())) return;
    SettingsCopy& copy = store("gitconfig", std::move(text), std::move(originals));
    copy.variable = settings.entry->variable;
    copy.replaces = value_of(environment_, copy.variable);
  }

  std::optional<Config> config(const std::string& path, bool is_trusted) override {
    const auto known = found_.files.find({path, SettingsFormat::git});
    if (known == found_.files.end()) return std::nullopt;
    const SettingsFile& file = known->second;
    if (!is_trusted && !is_readable(access_, file.place.path)) return std::nullopt;
    if (!admit(file, SettingsFormat::git, git_in_place_)) return std::nullopt;
    return Config{file.place.path, file.text.value_or(""), is_uncovered(file)};
  }

  std::string copy_of_config(const Config& config, std::string text) override {
    return copies_git_ ? store(base_name(config.real_path), std::move(text), {config.real_path}).path
                       : config.real_path;
  }

  std::optional<std::string> copy_of_list(const std::string& path, bool is_trusted) override {
    const Resolution place = Resolver().resolve(path);
    if (!S_ISREG(place.type)) return std::nullopt;
    const FileRule* rule = access_.front()->match(place.path).access;
    const bool may_have = is_readable(access_, place.path) || (is_trusted && may_use(access_, place) &&
                                                               (rule == nullptr || rule->kind == PathKind::closed));
    if (!may_have) return "/dev/null";
    grant(place);
    if (!copies_git_ || access_.front()->match(place.path).effect() == Effect::write) return path;
    const Result<std::string> text = read_file(AT_FDCWD, place.path, largest_settings);
    return text ? store(base_name(path), *text, {place.path}).path : path;
  }

  void name_as_tool(std::string path) override { handed_.named.push_back(std::move(path)); }

  const ToolFiles& found_;
  Access access_;
  const Policy& policy_;
  const Environment& environment_;
  HandedSettings handed_;
  RuleList list_{handed_.rules};
  std::set<std::string> granted_;
  std::optional<bool> has_store_;
  bool copies_git_ = false, git_in_place_ = false;
};

}  // namespace

HandedSettings hand_on_settings(const ToolFiles& found, Access access, const Policy& policy,
                                const Environment& environment) {
  return Handover(found, access, policy, environment).finish();
}

HandedSettings inherit_settings(const Policy& outer, Access access) {
  const auto is_usable = [&](const std::string& path) { return may_use(access, {.path = path}); };
  HandedSettings handed;
  for (const SettingsCopy& copy : outer.tools.copies) {
    if (!std::ranges::all_of(copy.originals, is_usable)) continue;
    handed.copies.push_back(copy);
    handed.rules.push_back(read_grant(std::string(parent_path(copy.path)), tool_origin::copy));
  }
  std::ranges::copy_if(outer.files.stand_ins, std::back_inserter(handed.stand_ins),
                       [&](const StandIn& stand_in) { return is_usable(stand_in.path); });
  std::ranges::copy_if(outer.tools.cached, std::back_inserter(handed.cached),
                       [&](const CachedSettings& cached) { return is_usable(cached.original); });
  return handed;
}

std::vector<FileRule> hide_absent_settings(const ToolFiles& found, const ToolAccess& access,
                                           const std::vector<FileRule>& grants) {
  std::vector<FileRule> rules;
  Resolver resolver;
  for (const auto& [spelled, paths] : found.absent_settings) {
    const std::string folder = resolver.resolve(spelled).path;
    const auto covers = [&](const FileRule& grant) {
      return grant.effect == Effect::read && is_within(folder, grant.path);
    };
    const Effect effect = access.match(folder).effect();
    // Where the command may write, it may also make its own settings.
    if (effect == Effect::write || (effect == Effect::none && std::ranges::none_of(grants, covers))) continue;
    for (const std::string& path : paths) {
      rules.push_back({.path = resolver.resolve(path).path,
                       .kind = PathKind::credential,
                       .origin = std::string(tool_origin::credential)});
      if (access.match(rules.back().path).effect() == Effect::write) rules.pop_back();
    }
  }
  return rules;
}

}  // namespace sbx
