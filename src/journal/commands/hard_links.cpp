#include "journal/commands/hard_links.h"

namespace sbx::journal {
namespace {

bool differs(const State& before, const State& after) {
  const bool has_other_digest = before.digest != 0 && after.digest != 0 && before.digest != after.digest;
  return before.mode != after.mode || !before.is_same_version(after) || has_other_digest;
}

}  // namespace

void HardLinks::add_other_names(Changes& changes) {
  // A file's two states may be in different entries, if the step also moved it.
  std::map<Inode, Change> by_inode;
  for (const Change& change : changes.entries) {
    forget(change.path);
    if (change.before.is_file()) by_inode.try_emplace(inode_of(change.before), Change{.before = change.before});
  }
  for (const Change& change : changes.entries) {
    const auto found = change.after.is_file() ? by_inode.find(inode_of(change.after)) : by_inode.end();
    if (found == by_inode.end()) continue;
    found->second.after = change.after;
    found->second.began = change.began;
  }
  for (const auto& [inode, change] : by_inode) {
    const auto others = names_.find(inode);
    if (others == names_.end() || !change.after.exists() || !differs(change.before, change.after)) continue;
    for (const std::string& path : others->second) {
      if (files_.at(path).is_same_version(change.before)) changes.entries.emplace_back(change).path = path;
    }
  }
  for (const auto& [path, state] : changes.linked) remember(path, state);
  for (const Change& change : changes.entries) remember(change.path, change.after);
}

void HardLinks::forget(const std::string& path) {
  if (const auto known = files_.extract(path)) names_.at(inode_of(known.mapped())).erase(path);
}

void HardLinks::remember(const std::string& path, const State& state) {
  forget(path);
  if (!state.is_file()) return;
  files_[path] = state;
  names_[inode_of(state)].insert(path);
}

}  // namespace sbx::journal
