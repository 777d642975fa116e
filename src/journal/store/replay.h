#pragma once

#include <functional>
#include <string>
#include <vector>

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

// The changes of the other steps that have been at work since that time, in microseconds.
using OtherChanges = std::function<std::vector<Change>(int64_t since)>;

// What a step comes to: for each path, what was there before it and what it left. That is what is there now, unless
// another step has changed it. A sandbox's supervisor wrote the log, so no path in it is believed. Throws Failure if
// the log makes no sense.
Replay replay_log(int folder, const Step& step, Tree& tree, Moment moment, const OtherChanges& others);

}  // namespace sbx::journal
