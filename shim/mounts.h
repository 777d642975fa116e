#pragma once

#include <sys/types.h>

#include <vector>

#include "base/confinement.h"
#include "base/failure.h"

namespace sbx {

// Thrown when a /proc of the sandbox's own is all that cannot be had, as where a container masks parts of it.
class ProcFailure : public Failure {
 public:
  using Failure::Failure;
};

// Builds the command's view of the files, in a fresh mount namespace. Throws Failure.
void apply_mounts(const std::vector<Mount>& mounts, bool supervised);

// Shows `file`, which has just appeared at the path, as writable among the mounts of that process. The caller ends up
// in its namespaces, so it must be a helper with one thread. Throws Failure.
void add_writable_mount(pid_t process, const std::string& path, int file);

// Shows the host's file at the path, read-only, if the mounts of that process cover it or leave it out. The same holds
// for the caller as above.
void uncover(pid_t process, const std::string& path);
// After that, for a path that is to be writable.
void make_writable(const std::string& path);

// Moves the caller, which must be such a helper, among the mounts of that process. Throws Failure.
void join_mounts(pid_t process);

}  // namespace sbx
