#include "supervisor/files/stashes.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "rules/git/kept_files.h"
#include "rules/git/layout.h"
#include "supervisor/files/history.h"

namespace sbx {
namespace {

constexpr std::string_view lock_suffix = ".lock";

// git runs at the top of its work tree.
GitLayout layout_of_caller(const Call& call) {
  Resolver resolver;
  return find_git_layout(resolver, child_path(read_link(AT_FDCWD, call.link_of(AT_FDCWD)).value_or("/"), ".git"));
}

std::optional<std::string> edited(const Entry& index, size_t hash_size, const std::function<void(IndexEntry&)>& edit) {
  return edit_index(read_file(index.parent.get(), index.name, largest_index).value_or({}), hash_size, edit);
}

Entry beside(const Entry& entry, const std::string& name) {
  return {child_path(parent_path(entry.path), name), duplicate(entry.parent.get()).value_or({}), name};
}

bool is_pre_commit(pid_t process) {
  return std::ranges::any_of(arguments_of(process), [](const std::string& word) {
    return word.ends_with("pre_commit") || base_name(word) == "pre-commit" || base_name(word) == "prek";
  });
}

bool looks_edited(const std::string& path, const FileStamp& known) {
  const FileStamp now = FileStamp::of(stat_at(AT_FDCWD, path).value_or({}));
  return now.changed != known.changed || now.changed_nanoseconds != known.changed_nanoseconds || now.size != known.size;
}

// Each masked file keeps the content that it has in the index that is replaced.
std::optional<std::string> without_stand_ins(const change::Move& move, const GitLayout& layout,
                                             const FilePolicy& policy) {
  const auto is_in_tree = [&](const StandIn& file) { return is_within(file.path, layout.top); };
  if (std::ranges::none_of(policy.stand_ins, is_in_tree)) return std::nullopt;
  const size_t hash_size = git_hash_size(layout);
  std::map<std::string, std::string, std::less<>> objects;  // by path
  read_index(read_file(move.to.parent.get(), move.to.name, largest_index).value_or({}), hash_size,
             [&](const IndexEntry& entry) {
               if (is_masked(policy, child_path(layout.top, entry.path))) objects.emplace(entry.path, entry.object);
             });
  if (objects.empty()) return std::nullopt;
  return edited(move.entry, hash_size, [&](IndexEntry& entry) {
    if (const auto former = objects.find(entry.path); former != objects.end()) entry.object = former->second;
  });
}

}  // namespace

bool is_masked(const FilePolicy& policy, const std::string& path) {
  return std::ranges::count(policy.stand_ins, path, &StandIn::path) > 0;
}

bool Stashes::is_protected(const std::string& path) {
  return is_masked(guard_.policy().files, path) ||
         is_kept(Operation::remove, guard_.match_at(path, Operation::remove), guard_.policy().files);
}

// git rereads each file that is as new as the index, so the index keeps its time.
Status Stashes::rewrite(const Entry& index, const std::string& text) {
  const Result<struct stat> old = stat_at(index.parent.get(), index.name);
  const Status installed = old ? git_files_.install(index, {}, text) : old.error();
  if (!installed) return installed;
  const std::array<timespec, 2> times = {old->st_atim, old->st_mtim};
  ::utimensat(index.parent.get(), index.name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  return installed;
}

// The list of untracked files starts from nothing. That of the tracked ones starts from a tree that git has read.
std::optional<std::string> Stashes::amend(const change::Move& move) {
  if (!move.to.name.starts_with("index.stash.") || !is_git(move.call.thread()) ||
      !contains(arguments_of(move.call.thread()), "update-index")) {
    return std::nullopt;
  }
  const GitLayout layout = layout_of_caller(move.call);
  if (stat_at(move.to.parent.get(), move.to.name)) return without_stand_ins(move, layout, guard_.policy().files);
  return edited(move.entry, git_hash_size(layout),
                [&](IndexEntry& entry) { entry.is_only_intended = is_protected(child_path(layout.top, entry.path)); });
}

void Stashes::hide_edits(const Call& call, const Entry& lock) {
  const std::string& name = lock.name;
  if (!name.ends_with(lock_suffix) || !(name.starts_with("index") || name.starts_with("next-index-")) ||
      !contains(arguments_of(call.thread()), "write-tree")) {
    return;
  }
  const pid_t owner = process_info(call.thread()).value_or(ProcessInfo()).parent;
  const Entry in_use = beside(lock, name.substr(0, name.size() - lock_suffix.size()));
  if (!is_pre_commit(owner) || !guard_.permit(Operation::write, in_use)) return;
  const GitLayout layout = layout_of_caller(call);
  Hidden hidden{owner, beside(lock, "index"), git_hash_size(layout)};
  const std::optional<std::string> index = edited(in_use, hidden.hash_size, [&](IndexEntry& entry) {
    const std::string path = child_path(layout.top, entry.path);
    if (entry.skips_work_tree || entry.has_conflict || !looks_edited(path, entry.stamp) || !is_protected(path)) return;
    entry.skips_work_tree = true;
    hidden.paths.emplace(entry.path);
  });
  if (!index || hidden.paths.empty() || !guard_.permit(Operation::write, hidden.index)) return;
  if (rewrite(in_use, *index)) hidden_.push_back(std::move(hidden));
}

// False while a git holds the index.
bool Stashes::show(const Hidden& hidden) {
  const int folder = hidden.index.parent.get();
  if (const Result<Fd> lock = open_at(folder, "index.lock", O_WRONLY | O_CREAT | O_EXCL, S_IRUSR); !lock) {
    return !lock.failed_with(EEXIST);
  }
  const std::optional<std::string> index = edited(hidden.index, hidden.hash_size, [&](IndexEntry& entry) {
    if (!hidden.paths.contains(entry.path)) return;
    entry.skips_work_tree = false;
    entry.stamp = {};
  });
  if (index) std::ignore = rewrite(hidden.index, *index);
  ::unlinkat(folder, "index.lock", 0);
  return true;
}

void Stashes::show_edits(Whose whose) {
  std::erase_if(hidden_, [&](const Hidden& hidden) {
    return (whose == Whose::all || !process_info(hidden.owner)) && show(hidden);
  });
}

}  // namespace sbx
