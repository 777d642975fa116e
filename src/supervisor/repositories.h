#pragma once

#include <map>
#include <string>

#include "base/channel.h"
#include "policy/disk.h"

namespace sbx {

// Which `.git` entries, and which folders of linked worktrees, a sandbox made. The monitor keeps the records.
class Repositories {
 public:
  Repositories(int state, const Channel& monitor) : state_(state), monitor_(monitor) {}

  Ownership ownership(int directory, const std::string& name);
  void made(int directory, const std::string& name);

  // Tells the monitor where those that were made or used are now, and which are gone.
  void report();
  void forget_the_removed();

 private:
  struct Known {
    Fd entry;  // held, so that it can be found after a move and its inode number is not reused
    bool is_new;
  };
  void hold(const std::string& identity, Fd entry, bool is_new);

  int state_;
  const Channel& monitor_;
  std::map<std::string, Known> known_;
  size_t next_sweep_ = 0;
};

}  // namespace sbx
