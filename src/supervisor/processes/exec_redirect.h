#pragma once

#include "supervisor/call.h"

namespace sbx {

// Has the caller of execve or execveat run `program` instead, with the same arguments and environment. On success the
// call has been answered.
Status redirect_exec(const Call& call, uint64_t end_of_path, int program);

}  // namespace sbx
