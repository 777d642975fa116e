#include "supervisor/shared_memory.h"

#include "base/files.h"
#include "base/path.h"

namespace sbx {

bool SharedMemory::owns(const std::string& folder, const Place& place) const {
  if (place.path == folder) return false;
  const std::string top = place.path.substr(0, place.path.find('/', folder.size() + 1));
  if (top == place.path && place.file) return inodes_.contains(place.info.st_ino);
  const Result<struct stat> entry = stat_at(AT_FDCWD, top);
  return entry ? inodes_.contains(entry->st_ino) : top == place.path && entry.failed_with(ENOENT);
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
  for (const DirectoryEntry& entry : list_directory(folder->get()).value_or({})) {
    const Result<struct stat> info = stat_at(folder->get(), entry.name);
    if (info && inodes_.contains(info->st_ino)) remove_tree(folder->get(), entry.name);
  }
}

}  // namespace sbx
