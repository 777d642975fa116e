#include "rules/git/obeyed.h"

#include <algorithm>
#include <array>

#include "base/failure.h"
#include "base/path.h"
#include "rules/git/keys.h"
#include "rules/links.h"

namespace sbx {
namespace {

// A static program has no NSS, so only local users are found.
std::string home_of(std::string_view user) {
  const std::string users = read_file(AT_FDCWD, "/etc/passwd", largest_git_config).value_or({});
  for (const std::string_view line : split(users, '\n')) {
    if (line.substr(0, line.find(':')) != user) continue;
    const std::string_view before_shell = line.substr(0, line.rfind(':'));
    return std::string(before_shell.substr(before_shell.rfind(':') + 1));
  }
  throw Failure("git's config names the home of " + std::string(user) + ", which sbx cannot find to protect it",
                "write that path in full");
}

}  // namespace

Strings shell_words(std::string line) {
  constexpr auto places =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"$(git rev-parse --show-toplevel)", "."},
                                                                    {"`git rev-parse --show-toplevel`", "."},
                                                                    {"$(pwd)", "."},
                                                                    {"${PWD}", "."},
                                                                    {"$PWD", "."},
                                                                    {"${HOME}", "~"},
                                                                    {"$HOME", "~"}});
  for (const auto& [spelling, place] : places) {
    for (size_t at = line.find(spelling); at != std::string::npos; at = line.find(spelling, at)) {
      line.replace(at, spelling.size(), place);
    }
  }
  Strings words(1);
  char quote = 0;
  for (size_t at = line.starts_with('!') ? 1 : 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter == '\\' && quote != '\'' && at + 1 < line.size()) {
      words.back() += line[++at];
    } else if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0 && contains(std::string_view(" \t\n;&|()<>=`"), letter)) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

void ObeyedPaths::add_repository(const GitLayout& layout) {
  is_complete_ = is_complete_ && layout.is_complete;
  add_hooks(child_path(layout.common.path, "hooks"));
  add_config(child_path(layout.common.path, "config"));
  add_config(child_path(layout.directory.path, "config.worktree"));
}

Strings ObeyedPaths::add_user(const Environment& environment) {
  relative_.clear();
  add_config("/etc/gitconfig");
  if (!home_.empty()) {
    add_config(child_path(home_, ".gitconfig"));
    add_config(child_path(home_, ".config/git/config"));
  }
  for (const auto& [variable, rest] :
       {std::pair("XDG_CONFIG_HOME", "/git/config"), {"GIT_CONFIG_GLOBAL", ""}, {"GIT_CONFIG_SYSTEM", ""}}) {
    const std::string start = value_of(environment, variable);
    if (start.starts_with('/')) add_config(start + rest);
  }
  for (int index = 0; environment.contains("GIT_CONFIG_KEY_" + std::to_string(index)); ++index) {
    const auto part = [&](const char* prefix) { return value_of(environment, prefix + std::to_string(index)); };
    add_setting({lowercase(part("GIT_CONFIG_KEY_")), part("GIT_CONFIG_VALUE_")}, top_, 0);
  }
  if (const std::string folder = value_of(environment, "GIT_TEMPLATE_DIR"); folder.starts_with('/'))
    add_template(folder);
  return std::exchange(relative_, {});
}

void ObeyedPaths::add_relative(const Strings& paths) {
  for (const std::string& path : paths) add_hooks(path);
}

// Conditions on includes are ignored, since a command can change some, such as the branch.
void ObeyedPaths::add_config(const std::string& file, int depth) {
  constexpr int deepest_include = 10;  // git's own limit
  if (depth > deepest_include || !seen_.insert(file).second) return;
  const Resolution place = add(file, "config");
  if (!place.closed.empty()) is_complete_ = false;
  if (!S_ISREG(place.type)) return;
  const Result<std::vector<GitSetting>> settings = read_git_settings(resolver_, place.path);
  if (!settings) is_complete_ = false;
  // An include starts beside the file as it was named, even if that is a link.
  const std::string directory = resolver_.resolve(top_, parent_path(file)).path;
  for (const GitSetting& setting : settings.value_or({})) add_setting(setting, directory, depth);
}

void ObeyedPaths::add_setting(const GitSetting& setting, const std::string& directory, int depth) {
  const auto& [key, value] = setting;
  if (!value || value->empty()) return;
  if (key == "core.hookspath") {
    add_hooks(expanded(*value));
  } else if (key == "init.templatedir") {
    add_template(expanded(*value));
  } else if (key == "include.path" || matches_wildcard("includeif.*.path", key)) {
    const std::string file = expanded(*value);
    add_config(file.starts_with('/') ? file : child_path(directory, file), depth + 1);
  } else if (names_program(setting)) {
    add_programs(setting);
  }
}

void ObeyedPaths::add_hooks(const std::string& path) {
  const Resolution place = add(path, "hooks");
  // Husky's hooks are stubs that run the scripts one level up.
  if (place.path.ends_with("/.husky/_")) add_hooks(path + "/..");
  for (Resolution& target : links_beneath(resolver_, place, Search::full)) {
    found_.push_back({std::move(target), "hooks"});
  }
}

void ObeyedPaths::add_template(const std::string& path) {
  add_hooks(path);
  const Location hooks = resolver_.locate(resolver_.resolve(top_, path + "/hooks").path);
  for (const DirectoryEntry& hook : list_directory(hooks.base, hooks.path).value_or({})) {
    template_has_hooks_ = template_has_hooks_ || !hook.name.ends_with(".sample");
  }
}

// Which word is the program cannot be told, as in "env A=1 sh watch.sh", so each that may name one counts.
void ObeyedPaths::add_programs(const GitSetting& setting) {
  const std::string line = setting.value.value_or("");
  Strings words = shell_words(line);
  // git takes some values as one path, and a quoted word may be a line for another shell.
  for (const std::string& word : Strings(words)) {
    if (contains(word, ' ')) std::ranges::move(shell_words(word), std::back_inserter(words));
  }
  if (!line.starts_with('!')) words.push_back(line);
  for (const std::string& word : words) {
    if (word.starts_with('~') && !word.starts_with("~/") && &word != &words.front()) continue;
    const std::string path = expanded(word);
    const Resolution place = resolver_.resolve(top_, path);
    const bool is_spelled_as_path = path.starts_with("./") || path.starts_with("../") || path.starts_with('/') ||
                                    (&word == &words.front() && contains(path, '/'));
    // An alias often names files that it only shows or edits.
    const bool is_script = S_ISREG(place.type) && (contains(path, '/') || !setting.key.starts_with("alias."));
    if (is_script || (is_spelled_as_path && !place.exists() && !contains(path, '$'))) add(path, "program");
  }
}

Resolution ObeyedPaths::add(const std::string& path, std::string_view role) {
  Resolution place = resolver_.resolve(top_, path);
  if (!path.starts_with('/')) relative_.push_back(path);
  found_.push_back({place, role});
  return place;
}

// Still relative if it was.
std::string ObeyedPaths::expanded(std::string path) const {
  constexpr std::string_view optional = ":(optional)";
  constexpr std::string_view installation = "%(prefix)/";
  if (path.starts_with(optional)) path.erase(0, optional.size());
  if (path.starts_with(installation)) {
    path.erase(0, installation.size());
    return path.starts_with('/') ? path : "/usr/" + path;
  }
  if (!path.starts_with('~')) return path;
  const size_t slash = std::min(path.find('/'), path.size());
  return (slash == 1 ? home_ : home_of(path.substr(1, slash - 1))) + path.substr(slash);
}

}  // namespace sbx
