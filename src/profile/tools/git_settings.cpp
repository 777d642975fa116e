#include "profile/tools/git_settings.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/files.h"
#include "base/path.h"
#include "rules/git/keys.h"
#include "rules/git/obeyed.h"

namespace sbx {
namespace {

using namespace std::string_view_literals;

// Each with the name that git looks for if the key is not set.
constexpr std::array lists{std::pair("core.excludesfile"sv, "ignore"sv),
                           std::pair("core.attributesfile"sv, "attributes"sv)};

constexpr std::array path_keys{
    "core.hookspath"sv, "init.templatedir"sv, "commit.template"sv,           "blame.ignorerevsfile"sv,
    "mailmap.file"sv,   "diff.orderfile"sv,   "gpg.ssh.allowedsignersfile"sv};

bool is_include(const GitSetting& setting) {
  return setting.value && (setting.key == "include.path" || matches_wildcard("includeif.*.path", setting.key));
}

// Empty unless it starts at the root or the home.
std::string absolute(std::string_view path, const std::string& home) {
  constexpr std::string_view optional = ":(optional)";
  if (path.starts_with(optional)) path.remove_prefix(optional.size());
  if (path.starts_with("~/") && !home.empty()) return child_path(home, path.substr(2));
  return path.starts_with('/') ? std::string(path) : "";
}

// Empty if only git can tell where it is. An include starts beside the file as it was named, even if that is a link.
std::string included_path(const std::string& value, const std::string& file, const std::string& home) {
  std::string path = absolute(value, home);
  const bool is_relative =
      path.empty() && !value.empty() && !value.starts_with('~') && !value.starts_with("%(prefix)/");
  return is_relative ? child_path(parent_path(file), value) : path;
}

// In a condition, "./" is the folder in which the file really lies.
std::string anchored(std::string key, const std::string& real_path) {
  for (const std::string_view start : {"includeif.gitdir:./"sv, "includeif.gitdir/i:./"sv}) {
    if (!key.starts_with(start)) continue;
    std::string folder;
    for (const char letter : real_path.substr(0, real_path.rfind('/'))) {
      if (contains("*?[\\"sv, letter)) folder += '\\';
      folder += letter;
    }
    key.replace(start.size() - 2, 1, folder);
  }
  return key;
}

class Rewriter {
 public:
  Rewriter(GitSettingsSource& files, const std::string& home) : files_(files), home_(home) {}

  std::string rewritten(const std::string& path, const GitSettingsSource::Config& config, int depth) {
    const bool is_trusted = !files_.can_be_changed(config.real_path);
    std::string text;
    for (GitSetting& setting : parse_git_config(config.text).settings) {
      if (!contains(setting.key, '.')) continue;
      if (is_include(setting)) {
        setting.key = anchored(setting.key, config.real_path);
        const std::string included = included_path(setting.value.value_or(""), path, home_);
        if (!included.empty()) setting.value = include(included, is_trusted, depth + 1);
        if (!setting.value) continue;
      } else if (setting.value) {
        redirect(setting, *setting.value, is_trusted);
      }
      text += as_config_text(setting);
    }
    return text;
  }

 private:
  // A file that includes itself finds nothing there the second time.
  std::optional<std::string> include(const std::string& path, bool is_trusted, int depth) {
    if (depth > deepest_git_include) return std::nullopt;
    const auto [known, is_new] = included_.try_emplace(path);
    if (!is_new) return known->second;
    if (const std::optional<GitSettingsSource::Config> config = files_.config(path, is_trusted)) {
      std::string text = rewritten(path, *config, depth);
      known->second = config->is_uncovered ? path : files_.copy_of_config(*config, std::move(text));
    }
    return known->second;
  }

  void redirect(const GitSetting& setting, std::string& value, bool is_trusted) {
    const std::string path = absolute(value, home_);
    if (!path.empty() && std::ranges::any_of(lists, [&](const auto& list) { return list.first == setting.key; })) {
      value = files_.copy_of_list(path, is_trusted).value_or("/dev/null");
    } else if (is_trusted && !path.empty() && contains(path_keys, setting.key)) {
      files_.name_as_tool(path);
    } else if (is_trusted && names_program(setting)) {
      add_programs(setting.key, value);
    }
  }

  // Only what can be run, since an argument may be a key, as in "ssh -i KEY". A helper's script may hold the password.
  void add_programs(const std::string& key, const std::string& line) {
    if (key.starts_with("credential") || key == "core.askpass") return;
    Strings words = shell_words(line);
    words.push_back(line);
    for (const std::string& word : words) {
      std::string path = absolute(word, home_);
      struct stat info {};
      if (!path.empty() && ::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && (info.st_mode & S_IXUSR) != 0) {
        files_.name_as_tool(std::move(path));
      }
    }
  }

  GitSettingsSource& files_;
  const std::string& home_;
  std::map<std::string, std::optional<std::string>> included_;
};

bool machine_sets(std::string_view key, const Environment& environment) {
  if (environment.contains("GIT_CONFIG_NOSYSTEM")) return false;
  const std::string named = value_of(environment, "GIT_CONFIG_SYSTEM");
  const std::string text =
      read_file(AT_FDCWD, named.empty() ? "/etc/gitconfig" : named, largest_git_config).value_or("");
  return std::ranges::any_of(parse_git_config(text).settings, [&](const GitSetting& one) { return one.key == key; });
}

}  // namespace

Strings git_includes(std::string_view text, const std::string& file, const std::string& home) {
  Strings paths;
  for (const GitSetting& setting : parse_git_config(text).settings) {
    std::string path = is_include(setting) ? included_path(setting.value.value_or(""), file, home) : "";
    if (!path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

std::string joined_git_config(const Strings& paths, GitSettingsSource& files, const Environment& environment,
                              const std::string& home) {
  std::string text;
  std::string folder = value_of(environment, "XDG_CONFIG_HOME");
  if (!folder.starts_with('/')) folder = home + "/.config";
  // The defaults come first, so that whatever the user sets replaces them.
  for (const auto& [key, name] : lists) {
    const std::optional<std::string> copy = files.copy_of_list(child_path(folder + "/git", name), true);
    if (copy && !machine_sets(key, environment)) text += as_config_text({std::string(key), copy});
  }
  Rewriter rewriter(files, home);
  for (const std::string& path : paths) {
    if (const std::optional<GitSettingsSource::Config> config = files.config(path, true)) {
      text += rewriter.rewritten(path, *config, 0);
    }
  }
  return text;
}

}  // namespace sbx
