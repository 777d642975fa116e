#include "hook/shared_folder.h"

#include <sys/file.h>

#include "base/files.h"
#include "base/path.h"

namespace sbx::shell {
namespace {

constexpr int open_folder = O_RDONLY | O_DIRECTORY | O_NOFOLLOW;

// Pids and sockets' inode numbers mean something only in one boot and one pid namespace.
std::string machine_identity() {
  return read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64).value_or({}) +
         read_link(AT_FDCWD, "/proc/self/ns/pid").value_or({});
}

void remove_unused_folders(const std::string& parent) {
  for (const DirectoryEntry& entry : list_directory(AT_FDCWD, parent).value_or({})) {
    const std::string path = child_path(parent, entry.name);
    const Result<Fd> folder = open_at(AT_FDCWD, path, open_folder);
    if (folder && ::flock(folder->get(), LOCK_EX | LOCK_NB) == 0) remove_tree(AT_FDCWD, path);
  }
}

}  // namespace

std::string group_name(Policy policy) {
  for (FileRule& rule : policy.files.rules) {
    if (rule.path == policy.places.private_tmp) rule.path.clear();
  }
  policy.places.start.clear();
  policy.places.private_tmp.clear();
  // The workspace stays out of the hash, so that no collision can join two of them.
  const struct stat workspace = stat_at(AT_FDCWD, policy.files.workspace).value_or({});
  return std::to_string(workspace.st_dev) + '-' + std::to_string(workspace.st_ino) + '-' +
         std::to_string(std::hash<std::string>()(machine_identity() + wire::encode(policy)));
}

Fd join_shared_folder(const Policy& policy, const std::string& group) {
  if (policy.places.state.empty()) return {};
  const std::string parent = child_path(policy.places.state, "shells");
  const std::string path = child_path(parent, group.empty() ? group_name(policy) : group);
  // Another shell may find the folder unused, and remove it, until this one has its lock.
  for (int attempts = 8; attempts > 0; --attempts) {
    Result<Fd> folder = open_at(AT_FDCWD, path, open_folder);
    if (folder.failed_with(ENOENT)) {
      remove_unused_folders(parent);
      if (make_directories(path)) continue;
    }
    if (!folder) break;
    if (::flock(folder->get(), LOCK_EX | LOCK_NB) == 0) {
      // Nobody uses it, so whatever is there was left by a supervisor that was killed.
      for (const DirectoryEntry& entry : list_directory(folder->get()).value_or({})) {
        ::unlinkat(folder->get(), entry.name.c_str(), 0);
      }
    }
    if (::flock(folder->get(), LOCK_SH) < 0) break;
    if (same_file(stat_at(folder->get()).value_or({}), stat_at(AT_FDCWD, path).value_or({}))) return std::move(*folder);
  }
  return {};
}

}  // namespace sbx::shell
