#include "profile/project/worktrees.h"

#include <climits>

#include "base/files.h"
#include "base/path.h"
#include "rules/git/layout.h"

namespace sbx {

Strings other_worktrees(const std::string& top) {
  Resolver resolver;
  const GitLayout own = find_git_layout(resolver, child_path(top, ".git"));
  const std::string& common = own.common.path;
  const bool is_main = common == child_path(top, ".git");
  if (!is_main && !is_linked_worktree(resolver, own)) return {};

  Strings tops;
  if (!is_main && base_name(common) == ".git") tops.emplace_back(parent_path(common));
  const std::string entries = child_path(common, "worktrees");
  for (const DirectoryEntry& entry : list_directory(AT_FDCWD, entries).value_or({})) {
    const std::string directory = child_path(entries, entry.name);
    const std::string pointer = read_file(AT_FDCWD, child_path(directory, "gitdir"), PATH_MAX).value_or({});
    const std::string other = resolver.resolve(directory, parent_path(pointer)).path;
    if (other == top) continue;
    const GitLayout layout = find_git_layout(resolver, child_path(other, ".git"));
    if (layout.directory.path == directory && is_linked_worktree(resolver, layout)) tops.push_back(other);
  }
  return tops;
}

}  // namespace sbx
