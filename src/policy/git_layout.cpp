#include "policy/git_layout.h"

#include <dirent.h>

#include <set>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "policy/git_config.h"

namespace sbx {
namespace {

// The path in a file that holds nothing else, or empty.
std::string read_path(const std::string& file, std::string_view prefix = {}) {
  constexpr size_t largest_pointer = 1 << 20;  // git's own limit
  std::string text = read_file(AT_FDCWD, file, largest_pointer).value_or({});
  if (!text.starts_with(prefix)) return {};
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text.substr(0, text.find('\0')).erase(0, prefix.size());
}

std::vector<GitSetting> read_settings(const std::string& file) {
  const Result<std::string> text = read_file(AT_FDCWD, file, largest_git_config);
  if (text.failed_with(EFBIG)) throw Failure(file + " is too large for a git config file");
  // A damaged file may be mended later, so what can be read of it still counts.
  return text ? parse_git_config(*text).settings : std::vector<GitSetting>();
}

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

class ObeyedPaths {
 public:
  ObeyedPaths(Resolver& resolver, const std::string& top, const std::string& home)
      : resolver_(resolver), top_(top), home_(home) {}

  // Conditions on includes are ignored, since a command can change some, such as the branch.
  void add_config(const std::string& file, int depth = 0) {
    constexpr int deepest_include = 10;  // git's own limit
    if (depth > deepest_include || !seen_.insert(file).second) return;
    const Resolution place = resolver_.resolve(top_, file);
    found_.push_back({place, "config"});
    if (!place.exists()) return;
    // An include starts beside the file as it was named, even if that is a link.
    const std::string directory = resolver_.resolve(top_, parent_path(file)).path;
    for (const auto& [key, value] : read_settings(place.path)) {
      if (!value || value->empty()) continue;
      if (key == "core.hookspath") add_hooks(absolute(top_, *value));
      if (key == "include.path" || matches_wildcard("includeif.*.path", key)) {
        add_config(absolute(directory, *value), depth + 1);
      }
    }
  }

  void add_hooks(const std::string& directory) {
    const Resolution place = resolver_.resolve(top_, directory);
    found_.push_back({place, "hooks"});
    // Husky's hooks are stubs that run the scripts one level up.
    if (place.path.ends_with("/.husky/_")) add_hooks(std::string(parent_path(place.path)));
    if (!S_ISDIR(place.type)) return;
    for (const DirectoryEntry& hook : list_directory(AT_FDCWD, place.path).value_or({})) {
      if (hook.type == DT_LNK) found_.push_back({resolver_.resolve(place.path, hook.name), "hooks"});
    }
  }

  std::vector<ObeyedPath> take() && { return std::move(found_); }

 private:
  [[nodiscard]] std::string absolute(const std::string& base, const std::string& path) const {
    constexpr std::string_view installation = "%(prefix)/";
    if (path.starts_with(installation)) return absolute("/usr", path.substr(installation.size()));
    if (!path.starts_with('~')) return path.starts_with('/') ? path : child_path(base, path);
    const size_t slash = std::min(path.find('/'), path.size());
    return (slash == 1 ? home_ : home_of(path.substr(1, slash - 1))) + path.substr(slash);
  }

  Resolver& resolver_;
  const std::string& top_;
  const std::string& home_;
  std::set<std::string> seen_;
  std::vector<ObeyedPath> found_;
};

}  // namespace

GitLayout find_git_layout(Resolver& resolver, const std::string& dot_git) {
  GitLayout layout{.dot_git = resolver.resolve(dot_git)};
  const std::string pointer = S_ISREG(layout.dot_git.type) ? read_path(dot_git, "gitdir: ") : "";
  layout.directory = pointer.empty() ? layout.dot_git : resolver.resolve(parent_path(dot_git), pointer);
  const std::string common = read_path(child_path(layout.directory.path, "commondir"));
  layout.common = common.empty() ? layout.directory : resolver.resolve(layout.directory.path, common);
  return layout;
}

bool is_linked_worktree(Resolver& resolver, const GitLayout& layout) {
  const std::string& directory = layout.directory.path;
  const std::string& common = layout.common.path;
  if (!S_ISREG(layout.dot_git.type) || !layout.dot_git.final_links.empty()) return false;
  if (parent_path(directory) != child_path(common, "worktrees")) return false;
  // Else a writable folder that happens to lie in one called "worktrees" could claim the folder above that.
  if (!resolver.resolve(common, "HEAD").exists() || !resolver.resolve(common, "objects").exists()) return false;
  // A link in the writable trees must not be what makes it point back, so the final name is not followed.
  const std::string back = read_path(child_path(directory, "gitdir"));
  return back.ends_with("/.git") &&
         resolver.resolve(directory, parent_path(back)).path == parent_path(layout.dot_git.path);
}

std::vector<ObeyedPath> obeyed_paths(Resolver& resolver, const std::string& top, const GitLayout& layout,
                                     const Environment& environment, const std::string& home) {
  ObeyedPaths paths(resolver, top, home);
  paths.add_hooks(child_path(layout.common.path, "hooks"));
  paths.add_config(child_path(layout.common.path, "config"));
  paths.add_config(child_path(layout.directory.path, "config.worktree"));
  paths.add_config("/etc/gitconfig");
  if (!home.empty()) {
    paths.add_config(child_path(home, ".gitconfig"));
    paths.add_config(child_path(home, ".config/git/config"));
  }
  for (const auto& [variable, rest] :
       {std::pair("XDG_CONFIG_HOME", "/git/config"), {"GIT_CONFIG_GLOBAL", ""}, {"GIT_CONFIG_SYSTEM", ""}}) {
    const std::string start = value_of(environment, variable);
    if (start.starts_with('/')) paths.add_config(start + rest);
  }
  return std::move(paths).take();
}

Strings submodule_paths(const std::string& top) {
  Strings paths;
  for (const auto& [key, value] : read_settings(child_path(top, ".gitmodules"))) {
    if (!value || !matches_wildcard("submodule.*.path", key)) continue;
    const std::vector<std::string_view> names = split(*value, '/');
    if (names.empty() || contains(names, ".") || contains(names, "..")) continue;
    std::string& path = paths.emplace_back(top);
    for (const std::string_view name : names) path = child_path(path, name);
  }
  return paths;
}

}  // namespace sbx
