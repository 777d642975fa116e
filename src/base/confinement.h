#pragma once

#include <linux/filter.h>

#include "base/kernel.h"
#include "base/text.h"

// What a plan is made of. `plan` fills these in, and `shim` applies them.
namespace sbx {

using Filter = std::vector<sock_filter>;

struct Grant {
  std::string path;  // absolute, with no link on the way
  uint64_t rights = 0;
  Strings entries;  // if any: the grant is on these entries of the directory, and not on the directory
  int file = -1;    // an open file in place of the path, which the sandbox's mounts then need not show
};

struct Ruleset {
  landlock::Handled handled;  // no file right: no ruleset
  std::vector<Grant> grants;
};

struct Mount {
  // `way` is for a path that is yet to be made: the folders above it can be passed.
  // `copy` replaces a file with one that has the same content and is the user's own.
  enum class Kind : uint8_t {
    read_only,
    writable,
    device,
    hidden,
    devices,
    shared_memory,
    proc,
    link,
    directory,
    way,
    copy
  };
  std::string path;
  Kind kind = Kind::read_only;
};

}  // namespace sbx
