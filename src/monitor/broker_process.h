#pragma once

#include "base/channel.h"
#include "base/text.h"

namespace sbx {

// Starts one of sbx's helper programs, with `its_end` as its channel to the monitor. It gets a session of its own, so
// that no key pressed at the terminal ends it, and none of the monitor's streams. Throws Failure.
pid_t spawn_broker(std::string_view name, const Channel& its_end, Strings variables);

bool has_input(const Channel& channel, int timeout_ms);

}  // namespace sbx
