#pragma once

#include "base/fd.h"
#include "protocol/supervisor.h"

namespace sbx {

// What the supervisor is given of the world outside. Each descriptor is the Resource of that name, and may be empty.
struct Resources {
  Supervision work;
  Caller caller = Caller::command;
  std::string installation;
  Fd state, host_root, host_listeners, shared_folder, new_folders, journal_slot;
  uint64_t journal_room = 0;
  bool inherits_terminal = false;  // on a descriptor other than the standard streams
};

}  // namespace sbx
