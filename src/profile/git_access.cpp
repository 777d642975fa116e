#include "profile/git_access.h"

#include <algorithm>

#include "base/path.h"
#include "rules/file_tree.h"
#include "rules/git/layout.h"
#include "rules/git/push_patterns.h"

namespace sbx {
namespace {

std::optional<GitLayout> layout_around(std::string_view folder, Resolver& resolver) {
  for (; folder != "/"; folder = parent_path(folder)) {
    const std::string dot_git = child_path(folder, ".git");
    if (resolver.resolve(dot_git).exists()) return find_git_layout(resolver, dot_git);
  }
  return std::nullopt;
}

bool was_made_by_sandbox(const std::string& path, const Places& places) {
  const Result<std::string> identity = birth_identity(AT_FDCWD, path);
  const auto is_in = [&](std::string_view records) {
    return static_cast<bool>(stat_at(AT_FDCWD, child_path(child_path(places.state, records), *identity)));
  };
  return identity && (is_in(repository_records) || is_in(disowned_repositories));
}

// A linked worktree that a sandbox has added to the user's repository has that repository's remotes.
// A submodule's git directory outlives its `.git` file, which git outside may write anew.
bool has_foreign_remotes(const GitLayout& layout, const Places& places) {
  const std::string& common = layout.common.path;
  return was_made_by_sandbox(common, places) ||
         (base_name(common) != ".git" && was_made_by_sandbox(layout.dot_git.path, places));
}

void add_remote_url(const GitSetting& setting, std::vector<GitRemote>& remotes) {
  constexpr std::string_view section = "remote.";
  const bool is_for_push = matches_wildcard("remote.*.pushurl", setting.key);
  if (!setting.value || (!is_for_push && !matches_wildcard("remote.*.url", setting.key))) return;
  const std::string name = setting.key.substr(section.size(), setting.key.rfind('.') - section.size());
  auto remote = std::ranges::find(remotes, name, &GitRemote::name);
  if (remote == remotes.end()) remote = remotes.insert(remote, {name});
  (is_for_push ? remote->push_urls : remote->urls).push_back(*setting.value);
}

// Only addresses and the name of a key are taken. The programs that run outside come from the user's own config.
void read_repository(bool vouches, const Policy& policy, GitAccess& access) {
  Resolver resolver;
  const std::optional<GitLayout> layout = layout_around(policy.files.workspace, resolver);
  if (!layout) return;
  access.directory = layout->directory.path;
  const std::string config = child_path(layout->common.path, "config");
  for (const GitSetting& setting : read_git_settings(resolver, config).value_or({})) {
    if (setting.key == "user.signingkey") access.signing_key = setting.value.value_or("");
    add_remote_url(setting, access.remotes);
  }
  access.has_foreign_remotes = !access.remotes.empty() && !vouches && has_foreign_remotes(*layout, policy.places);

  // A command can read the policy, so that must not show it a login from a hidden file.
  const auto has_login = [](const std::string& url) { return url.starts_with("http") && contains(url, '@'); };
  const auto any_login = [&](const GitRemote& remote) {
    return std::ranges::any_of(remote.urls, has_login) || std::ranges::any_of(remote.push_urls, has_login);
  };
  if (std::ranges::any_of(access.remotes, any_login) &&
      FileTree(policy.files).match(config, PathDisk(policy.places.state)).effect() == Effect::none) {
    access.remotes.clear();
  }
}

}  // namespace

GitAccess git_access(const Layer::Git& settings, bool vouches, const Policy& policy) {
  for (const Given<std::string>& pattern : settings.push) check_push_pattern(pattern.value, pattern.origin);
  if (policy.files.unrestricted) {
    if (settings.push.empty()) return {};
    throw Failure(settings.push.front().origin + ": a push pattern cannot hold where the command can read your keys",
                  "use a profile with file rules, such as dev");
  }
  GitAccess access{value_or(settings.sign, false), value_or(settings.fetch, false), values_of(settings.push)};
  if (settings.no_other_push) access.push_ceiling = access.push;
  read_repository(vouches, policy, access);
  return access;
}

void limit_pushes(const Strings& patterns, GitAccess& access) {
  Strings common;
  for (const std::string& pattern : patterns) {
    if (!access.push_ceiling || push_pattern_within(pattern, *access.push_ceiling)) common.push_back(pattern);
  }
  for (const std::string& pattern : access.push_ceiling.value_or(Strings{})) {
    if (push_pattern_within(pattern, patterns)) common.push_back(pattern);
  }
  access.push_ceiling = std::move(common);
}

}  // namespace sbx
