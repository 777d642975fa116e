#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

namespace sbx {

class Subtree;

// Holds a subtree to max_processes. The supervisor sees each fork begin, but neither its end nor any exit.
class ProcessCount {
 public:
  // Whether this thread may fork. If so, the child is counted from now on.
  bool admit(pid_t thread, uint64_t limit, const Subtree& subtree);

 private:
  void recount(const Subtree& subtree);

  uint64_t at_most_ = UINT64_MAX;         // the last count, and every fork since
  std::map<pid_t, std::string> forking_;  // threads whose child may not show yet, with the children they had before
};

}  // namespace sbx
