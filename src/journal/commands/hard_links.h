#pragma once

#include <map>
#include <set>
#include <string>

#include "journal/store/step.h"

namespace sbx::journal {

// A step records a change under the name that it used, but the file's other names change with it.
class HardLinks {
 public:
  // Adds an entry for each other name that the earlier steps know. Give it the steps from the first to the last.
  void add_other_names(Changes& changes);

 private:
  using Inode = std::pair<uint64_t, uint64_t>;
  static Inode inode_of(const State& file) { return {file.device, file.inode}; }

  void forget(const std::string& path);
  void remember(const std::string& path, const State& state);

  std::map<std::string, State> files_;  // as the steps so far have left them
  std::map<Inode, std::set<std::string>> names_;
};

}  // namespace sbx::journal
