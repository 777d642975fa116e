#include "supervisor/files/worktree_removal.h"

#include <climits>

#include "base/files.h"
#include "base/path.h"
#include "rules/git/layout.h"
#include "supervisor/files/history.h"
#include "supervisor/owned_objects.h"
#include "supervisor/turns.h"

namespace sbx {
namespace {

bool removes_worktrees(const Call& call) {
  if (!is_git(call.thread())) return false;
  const Strings words = arguments_of(call.thread());
  return contains(words, "worktree") && (contains(words, "remove") || contains(words, "prune"));
}

}  // namespace

// A sandbox can put a `.git` file into any folder, so that counts only in one that it has made too.
std::string WorktreeRemoval::worktree_around(const Entry& entry) {
  if (!top_.empty() && is_within(entry.path, top_) && identity_of(AT_FDCWD, top_) == identity_) return top_;
  const std::string top = work_tree_top(std::string(parent_path(entry.path)));
  if (top.empty() || is_within(guard_.policy().files.workspace, top)) return {};
  const std::string dot_git = child_path(top, ".git");
  Resolver resolver;
  if (!is_linked_worktree(resolver, find_git_layout(resolver, dot_git))) return {};
  const auto is_own = [&](const std::string& path) {
    return guard_.repositories.ownership({AT_FDCWD, path}, path) == Ownership::own;
  };
  if (is_own(dot_git) && !is_own(top)) return {};
  identity_ = identity_of(AT_FDCWD, top);
  return top_ = top;
}

// Inside a mount namespace a worktree that is only hidden looks missing, so the host's view decides.
bool WorktreeRemoval::is_record_of_missing_worktree(const Entry& entry) const {
  const std::string_view folder = parent_path(entry.path);
  const std::string record(base_name(folder) == "worktrees" ? entry.path : folder);
  const std::string common(parent_path(parent_path(record)));
  if (base_name(parent_path(record)) != "worktrees" || !repository_parts({AT_FDCWD, common}).make_a_repository()) {
    return false;
  }
  const Result<std::string> text = read_file(AT_FDCWD, child_path(record, "gitdir"), PATH_MAX);
  if (!text) return text.failed_with(ENOENT);
  const std::string named = text->substr(0, text->find_last_not_of("\r\n") + 1);
  const std::string dot_git = named.starts_with('/') ? named : child_path(record, named);
  const Fd& host = resources_.host_root;
  return (host ? stat_at(host.get(), '.' + dot_git) : stat_at(AT_FDCWD, dot_git)).failed_with(ENOENT);
}

WorktreeRemoval::Leave WorktreeRemoval::leave_for(const change::Remove& remove, const PathMatch& match) {
  require_alone();
  const Entry& entry = remove.entry;
  if (guard_.policy().files.git == GitMode::read_only || !match.is_in_writable_tree() || Locks::gave_up() ||
      !removes_worktrees(remove.call)) {
    return Leave::none;
  }
  if (match.git != GitPart::outside && entry.name != ".git") {
    const bool is_free = match.protection == nullptr && match.pin == nullptr;
    return is_free && is_record_of_missing_worktree(entry) ? Leave::remove : Leave::none;
  }
  const std::string top = worktree_around(entry);
  if (top.empty() || (entry.name == ".git" && parent_path(entry.path) != top)) return Leave::none;
  // A rule with an absolute path was made for that place, unless it only guards the top of a writable root.
  const bool is_root = match.access->path == top;
  if (is_root && entry.path == top) return Leave::all_but_this;
  const auto goes_with_it = [&](const FileRule* rule) {
    return rule == nullptr ||
           ((rule->is_default() || rule->effect == Effect::pin) && (is_root || !rule->path.starts_with('/')));
  };
  return goes_with_it(match.protection) && goes_with_it(match.pin) ? Leave::remove : Leave::none;
}

}  // namespace sbx
