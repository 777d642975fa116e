#pragma once

#include "base/channel.h"

namespace sbx::git {

// Serves each client that the monitor hands over, in a process of its own. When the monitor hangs up, it ends every
// process that it has led to, and leaves no file.
void serve(const Channel& monitor);

}  // namespace sbx::git
