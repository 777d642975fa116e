#pragma once

#include <string>

#include "base/wire.h"

namespace sbx {

// What the processes inside tell the monitor, each with the type of its body.
enum class Note : uint8_t {
  obstacle,          // Obstacle: nothing has run, and another plan may work
  failure,           // text
  denial,            // Denial
  likely_denial,     // Denial, which counts only if the command fails
  repository_made,   // RepositoryRecord
  repository_moved,  // RepositoryRecord, to write only over one that is there
  repository_left,   // the path of a `.git` that the sandbox made, once the command has ended
  proxy_connection,  // the port, and the connection as a descriptor
  visitor,           // a descriptor: the other end of a channel that a process inside asked for
  exec_question,     // a descriptor: the other end of a channel on which the supervisor itself asks
  stopped,           // the signal
  finished,          // Ending
};

struct RepositoryRecord {
  std::string identity, path;
  SBX_WIRE(identity, path)
};

}  // namespace sbx
