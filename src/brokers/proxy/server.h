#pragma once

#include "base/channel.h"

namespace sbx::proxy {

// Takes its settings from the channel, confines this process, and serves the connections that come over the channel.
// Ends the process when the channel closes. Throws if it cannot start.
[[noreturn]] void serve(const Channel& channel);

}  // namespace sbx::proxy
