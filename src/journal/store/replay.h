#pragma once

#include <string>

#include "journal/store/step.h"
#include "journal/store/tree.h"

namespace sbx::journal {

enum class Moment : uint8_t {
  at_its_end,  // the tree is still as the step has left it
  later,       // others may have changed it since
};

struct Replay {
  Changes changes;
  bool has_ended = false;  // else its recorder was killed, or is still at work
};

// What a step comes to: for each path, what was there before it and what is there now. A sandbox's supervisor wrote the
// log, so no path in it is believed. Throws Failure if the log makes no sense.
Replay replay_log(int folder, const Step& step, Tree& tree, Moment moment);

}  // namespace sbx::journal
