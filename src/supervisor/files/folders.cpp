#include "supervisor/files/folders.h"

#include <array>

#include "base/files.h"
#include "supervisor/monitor_queries.h"
#include "supervisor/owned_objects.h"

namespace sbx {

void Folders::made(int directory, const std::string& name) {
  std::string identity = identity_of(directory, name);
  if (identity.empty()) return;
  if (shared_list_) std::ignore = write_all(shared_list_.get(), identity + '\n');
  made_.insert(std::move(identity));
}

bool Folders::is_new(const Location& folder) { return is_new(identity_of(folder.base, folder.path)); }

bool Folders::is_new(const std::string& identity) {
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

std::shared_ptr<const LocalRules> Folders::local_rules(std::string_view path, const Location& folder, FolderKind kind,
                                                       const FilePolicy& policy, uint64_t subtree) {
  std::string key = identity_of(folder.base, folder.path);
  if (key.empty()) return read_local_rules(path, folder, kind, policy);
  kind.holds_settings = kind.holds_settings && !is_new(key);
  if (kind.dot_git == Ownership::absent && !kind.holds_settings) return nullptr;
  if (subtree != 0) key += '@' + std::to_string(subtree);  // they depend on the policy
  key += kind.holds_settings ? '+' : '-';
  if (kind.dot_git != Ownership::absent) key += identity_of(folder.base, folder.of(".git"));

  if (const auto now = std::chrono::steady_clock::now(); now > rules_expire_) {
    rules_.clear();
    rules_expire_ = now + std::chrono::seconds(2);
  }
  if (const auto known = rules_.find(key); known != rules_.end()) return known->second;
  std::shared_ptr<const LocalRules> rules = read_local_rules(path, folder, kind, policy);
  // The repository or a file that its config includes may lie where the supervisor cannot read.
  if (rules && !rules->is_complete) rules = local_rules_through_monitor(monitor_, path, folder, kind).value_or(rules);
  if (!rules || rules->is_complete) rules_.emplace(std::move(key), rules);
  return rules;
}

}  // namespace sbx
