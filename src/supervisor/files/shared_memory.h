#pragma once

#include <set>
#include <string>

#include "supervisor/files/lookup.h"

namespace sbx {

// The entries that the command made in a /dev/shm that it shares with the host.
class SharedMemory {
 public:
  // `folder` is that of the rule, and holds the place. True for a name that is free, too.
  [[nodiscard]] bool owns(const std::string& folder, const Entry& entry) const;
  void made(const std::string& folder, const struct stat& entry);
  void remove_all();

 private:
  std::string folder_;
  std::set<ino_t> inodes_;  // tmpfs does not reuse them
  size_t next_sweep_ = 1024;
};

}  // namespace sbx
