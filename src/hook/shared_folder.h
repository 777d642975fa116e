#pragma once

#include "base/fd.h"
#include "rules/policy.h"

namespace sbx::shell {

// The same for two policies that differ only in what each start chooses anew.
std::string group_name(Policy policy);

// The folder in sbx's state through which the hooked shells of one workspace and policy know each other's sockets
// and processes. It counts as in use while the descriptor, or a copy of it, is open. Empty if sbx can keep no state:
// the shell then shares nothing.
Fd join_shared_folder(const Policy& policy, const std::string& group);

}  // namespace sbx::shell
