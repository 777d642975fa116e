#pragma once

#include <sys/types.h>

#include "base/channel.h"
#include "rules/policy.h"
#include "supervisor/supervisor.h"

namespace sbx {

// The life of the command's parent once the command runs: it reaps, passes signals on, and ends the tree when the
// command ends, a limit is passed or the monitor is gone. It must be a subreaper with every signal blocked.
// `supervisor` is null if there is none.
[[noreturn]] void tend_process_tree(pid_t command, const ProcessPolicy& policy, Supervisor* supervisor,
                                    const Channel& monitor);

}  // namespace sbx
