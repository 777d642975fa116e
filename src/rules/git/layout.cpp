#include "rules/git/layout.h"

#include "base/failure.h"
#include "base/path.h"

namespace sbx {
namespace {

Result<std::string> read_small(const Resolver& resolver, const std::string& file) {
  constexpr size_t largest_pointer = 1 << 20;  // git's own limit
  const Location at = resolver.locate(file);
  return read_file(at.base, at.path, largest_pointer);
}

// For a file that holds a path and nothing else.
std::string path_in(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  return std::string(text.substr(0, text.find('\0')));
}

}  // namespace

std::string pointer_target(std::string_view text) {
  constexpr std::string_view prefix = "gitdir: ";
  return text.starts_with(prefix) ? path_in(text.substr(prefix.size())) : "";
}

GitLayout find_git_layout(Resolver& resolver, const std::string& dot_git) {
  GitLayout layout{.dot_git = resolver.resolve(dot_git)};
  const auto text_of = [&](const std::string& file) {
    Result<std::string> text = read_small(resolver, file);
    if (text.failed_with(EACCES)) layout.is_complete = false;
    return std::move(text).value_or({});
  };
  const std::string pointer = S_ISREG(layout.dot_git.type) ? pointer_target(text_of(dot_git)) : "";
  layout.directory = pointer.empty() ? layout.dot_git : resolver.resolve(parent_path(dot_git), pointer);
  const std::string common = path_in(text_of(child_path(layout.directory.path, "commondir")));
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
  const std::string back = path_in(read_small(resolver, child_path(directory, "gitdir")).value_or({}));
  return back.ends_with("/.git") &&
         resolver.resolve(directory, parent_path(back)).path == parent_path(layout.dot_git.path);
}

Result<std::vector<GitSetting>> read_git_settings(const Resolver& resolver, const std::string& file) {
  const Location at = resolver.locate(file);
  const Result<std::string> text = read_file(at.base, at.path, largest_git_config);
  if (text.failed_with(EFBIG)) throw Failure(file + " is too large for a git config file");
  if (!text) return text.error();
  return parse_git_config(*text).settings;
}

Strings submodule_paths(const Resolver& resolver, const std::string& top) {
  Strings paths;
  for (const auto& [key, value] : read_git_settings(resolver, child_path(top, ".gitmodules")).value_or({})) {
    if (!value || !matches_wildcard("submodule.*.path", key)) continue;
    const std::vector<std::string_view> names = split(*value, '/');
    if (names.empty() || contains(names, ".") || contains(names, "..")) continue;
    std::string& path = paths.emplace_back(top);
    for (const std::string_view name : names) path = child_path(path, name);
  }
  return paths;
}

}  // namespace sbx
