#include "rules/git/layout.h"

#include "base/failure.h"
#include "base/path.h"
#include "rules/disk.h"
#include "rules/git/index.h"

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

// Nothing else in a separate git directory points back to its work tree.
bool index_describes(const std::string& top, const GitLayout& layout) {
  const Result<std::string> index = read_file(AT_FDCWD, child_path(layout.directory.path, "index"), largest_index);
  if (!index) return index.failed_with(ENOENT);
  bool is_empty = true;
  bool has_match = false;
  read_index(*index, git_hash_size(layout), [&](const IndexEntry& entry) {
    is_empty = false;
    if (has_match) return;
    const Result<struct stat> file = stat_at(AT_FDCWD, child_path(top, entry.path));
    if (!file) return;
    // A copy of the whole project has other inodes, but often the same times.
    const FileStamp now = FileStamp::of(*file);
    has_match =
        now.inode == entry.stamp.inode || (now.modified == entry.stamp.modified && now.modified_nanoseconds != 0 &&
                                           now.modified_nanoseconds == entry.stamp.modified_nanoseconds);
  });
  return is_empty || has_match;
}

}  // namespace

std::string work_tree_top(const std::string& directory) {
  for (std::string_view top = directory;; top = parent_path(top)) {
    // git passes over a `.git` folder with no HEAD, and stops at any `.git` file.
    const Result<struct stat> head = stat_at(AT_FDCWD, child_path(top, ".git/HEAD"));
    if (head || (head.failed_with(ENOTDIR) && stat_at(AT_FDCWD, child_path(top, ".git")))) return std::string(top);
    if (top == "/") return {};
  }
}

std::string pointer_target(std::string_view text) {
  constexpr std::string_view prefix = "gitdir: ";
  return text.starts_with(prefix) ? path_in(text.substr(prefix.size())) : "";
}

GitLayout find_git_layout(Resolver& resolver, const std::string& dot_git) {
  GitLayout layout{.top = std::string(parent_path(dot_git)), .dot_git = resolver.resolve(dot_git)};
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

bool is_separate_git_directory(Resolver& resolver, const GitLayout& layout, Claim claim) {
  const std::string& directory = layout.directory.path;
  const std::string& top = layout.top;
  if (layout.common.path != directory || !repository_parts({AT_FDCWD, directory}).make_a_repository()) return false;
  if (claim == Claim::change && is_within(top, directory)) return false;
  bool is_bare = false;
  for (const auto& [key, value] : read_git_settings(resolver, child_path(directory, "config")).value_or({})) {
    if (key == "core.worktree" && value) return resolver.resolve(directory, *value).path == top;
    if (key == "core.bare") is_bare = value != "false";
  }
  // A submodule that a sandbox made has no core.worktree.
  const size_t modules = directory.find("/.git/modules/");
  if (modules != std::string::npos) return is_within(top, directory.substr(0, modules));
  return !is_bare && !contains(split(directory, '/'), ".git") && (claim == Claim::read || index_describes(top, layout));
}

size_t git_hash_size(const GitLayout& layout) {
  const std::string text =
      read_file(AT_FDCWD, child_path(layout.common.path, "config"), largest_git_config).value_or({});
  return contains(parse_git_config(text).settings, GitSetting{"extensions.objectformat", "sha256"}) ? 32 : 20;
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
