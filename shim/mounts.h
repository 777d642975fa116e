#pragma once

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

}  // namespace sbx
