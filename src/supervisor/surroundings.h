#pragma once

#include <memory>

#include "base/fd.h"
#include "policy/file_tree.h"
#include "policy/supervision.h"

namespace sbx {

// What the supervisor is given of the world outside. Each descriptor may be empty.
struct Surroundings {
  Supervision work;
  Fd state;                              // sbx's state folder, open for reading
  Fd host_root;                          // the root of the host's mounts, from inside a mount namespace
  Fd host_listeners;                     // a socket that lists the host's listeners, from inside a network namespace
  Fd shared_folder;                      // see Belongings
  Fd new_folders;                        // see Folders
  std::shared_ptr<const FileTree> tree;  // of the policy, if one has been built already
  bool denials_are_shown = false;        // as they happen
  bool inherits_terminal = false;        // a hooked shell keeps all its descriptors, not only the streams
};

}  // namespace sbx
