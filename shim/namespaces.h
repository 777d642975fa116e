#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "base/result.h"

namespace sbx {

// Like fork, with the child in these new namespaces. A network namespace is left for enter_network_namespace:
// it is the dearest to make, so it waits until the mounts are known to work.
Result<pid_t> fork_into(int namespaces);

// In the child. The ids are those from before the fork.
void map_own_ids(uid_t user, gid_t group);
// In the parent, for a root that must stay able to change other users' files.
void map_all_ids(pid_t child);

void enter_network_namespace();

}  // namespace sbx
