#include "supervisor/files/shared_memory.h"

#include "base/files.h"
#include "base/path.h"

namespace sbx {

bool SharedMemory::owns(const std::string& folder, const Entry& entry) const {
  if (entry.path == folder) return false;
  const std::string top = entry.path.substr(0, entry.path.find('/', folder.size() + 1));
  if (top == entry.path && entry.file) return inodes_.contains(entry.info.st_ino);
  const Result<struct stat> present = stat_at(AT_FDCWD, top);
  return present ? inodes_.contains(present->st_ino) : top == entry.path && present.failed_with(ENOENT);
}

void SharedMemory::made(const std::string& folder, const struct stat& entry) {
  folder_ = folder;
  if (inodes_.size() >= next_sweep_) {
    std::set<ino_t> present;
    for (const DirectoryEntry& listed : list_directory(AT_FDCWD, folder).value_or({})) {
      const ino_t inode = stat_at(AT_FDCWD, child_path(folder, listed.name)).value_or({}).st_ino;
      if (inodes_.contains(inode)) present.insert(inode);
    }
    inodes_ = std::move(present);
    next_sweep_ = 2 * inodes_.size() + 1024;
  }
  inodes_.insert(entry.st_ino);
}

void SharedMemory::remove_all() {
  const Result<Fd> folder = inodes_.empty() ? Errno{ENOENT} : open_at(AT_FDCWD, folder_, O_PATH);
  if (!folder) return;
  for (const DirectoryEntry& present : list_directory(folder->get()).value_or({})) {
    const Result<struct stat> info = stat_at(folder->get(), present.name);
    if (info && inodes_.contains(info->st_ino)) remove_tree(folder->get(), present.name);
  }
}

}  // namespace sbx
