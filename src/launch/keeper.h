#pragma once

#include <sys/types.h>

#include "base/channel.h"
#include "policy/policy.h"
#include "supervisor/supervisor.h"

namespace sbx {

// What the monitor tells the keeper, each with a signal's number.
enum class Order : uint8_t {
  pass_on,
  stop,  // pass it on, and end the tree if that does not
};

// The body of Note::finished.
struct Ending {
  int wait_status = 0;
  bool timed_out = false;
  bool out_of_memory = false;
  bool was_stopped = false;   // by a signal to sbx, or by a limit
  bool ended_others = false;  // processes that the command left running
  bool lingers = false;       // they run on, and so does the keeper
  SBX_WIRE(wait_status, timed_out, out_of_memory, was_stopped, ended_others, lingers)
};

// The life of the command's parent once the command runs: it reaps, passes signals on, and ends the tree when the
// command ends, a limit is passed or the monitor is gone. It must be a subreaper with every signal blocked.
// `supervisor` is null if there is none.
[[noreturn]] void keep(pid_t command, const ProcessPolicy& policy, Supervisor* supervisor, const Channel& monitor);

}  // namespace sbx
