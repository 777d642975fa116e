#include "supervisor/files/folders.h"

#include <array>

#include "base/files.h"
#include "supervisor/monitor_queries.h"
#include "supervisor/owned_objects.h"

namespace sbx {

void Folders::made(int directory, const std::string& name) {
  std::string identity = identity_of(directory, name);
  if (identity.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (shared_list_) std::ignore = write_all(shared_list_.get(), identity + '\n');
  made_.insert(std::move(identity));
}

bool Folders::is_new(const Location& folder) { return is_new(identity_of(folder.base, folder.path)); }

bool Folders::is_new(const std::string& identity) {
  const std::scoped_lock lock(mutex_);
  while (shared_list_ && !made_.contains(identity)) {
    std::array<char, 4096> buffer;  // NOLINT(*-member-init): filled by the call
    const ssize_t length = ::pread(shared_list_.get(), buffer.data(), buffer.size(), read_so_far_);
    std::string_view lines(buffer.data(), std::max<ssize_t>(length, 0));
    lines = lines.substr(0, lines.rfind('\n') + 1);
    if (lines.empty()) break;
    read_so_far_ += std::ssize(lines);
    for (const std::string_view line : split(lines, '\n')) made_.emplace(line);
  }
  return made_.contains(identity);
}

// A sandbox can move a folder only to where the same rules apply inside it. So if those above it had none for it, they
// still have none, whichever folders they are by now. That saves asking each for its identity at every change.
Folders::Rules Folders::local_rules(std::string_view path, const Location& folder, FolderKind kind,
                                    const FilePolicy& policy, uint64_t subtree, const std::string& beneath) {
  const std::string asker = std::to_string(subtree) + '@';  // they depend on the policy
  if (kind.dot_git != Ownership::absent || beneath.empty()) return own_rules(path, folder, kind, policy, asker);
  std::string key = asker + beneath += path;
  if (recall(key)) return nullptr;
  Rules rules = own_rules(path, folder, kind, policy, asker);
  if (!rules) remember(std::move(key), nullptr);
  return rules;
}

Folders::Rules Folders::own_rules(std::string_view path, const Location& folder, FolderKind kind,
                                  const FilePolicy& policy, std::string key) {
  const std::string identity = identity_of(folder.base, folder.path);
  if (identity.empty()) return read_local_rules(path, folder, kind, policy);
  kind.holds_settings = kind.holds_settings && !is_new(identity);
  if (kind.dot_git == Ownership::absent && !kind.holds_settings) return nullptr;
  key += identity + (kind.holds_settings ? '+' : '-');
  if (kind.dot_git != Ownership::absent) key += identity_of(folder.base, folder.of(".git"));

  if (std::optional<Rules> known = recall(key)) return std::move(*known);
  Rules rules = read_local_rules(path, folder, kind, policy);
  // The repository or a file that its config includes may lie where the supervisor cannot read.
  if (rules && !rules->is_complete) rules = local_rules_through_monitor(monitor_, path, folder, kind).value_or(rules);
  if (!rules || rules->is_complete) remember(std::move(key), rules);
  return rules;
}

std::optional<Folders::Rules> Folders::recall(const std::string& key) {
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  if (now > rules_expire_) {
    rules_.clear();
    rules_expire_ = now + std::chrono::seconds(2);
  }
  const auto known = rules_.find(key);
  return known != rules_.end() ? std::optional(known->second) : std::nullopt;
}

void Folders::remember(std::string key, Rules rules) {
  const std::scoped_lock lock(mutex_);
  rules_.emplace(std::move(key), std::move(rules));
}

}  // namespace sbx
