#pragma once

#include <string>

#include "base/wire.h"

namespace sbx {

// What the processes inside tell the monitor, each with the type of its body.
enum class Note : uint8_t {
  obstacle,            // Obstacle: nothing has run, and another plan may work
  failure,             // text
  denial,              // Denial
  repository_made,     // its identity, to record
  repository_removed,  // its identity, to forget
  repository_left,     // OwnRepository, once the command has ended
  proxy_connection,    // the port, and the connection as a descriptor
  visitor,             // a descriptor: the other end of a channel that a process inside asked for
  exec_question,       // a descriptor: the other end of a channel on which the supervisor itself asks
  stopped,             // the signal
  finished,            // Ending
};

struct OwnRepository {
  std::string dot_git;
  bool is_new = false;
  SBX_WIRE(dot_git, is_new)
};

}  // namespace sbx
