#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "supervisor/call.h"

namespace sbx {

// A copy of the arguments of execve or execveat.
struct ExecRequest {
  std::string given, resolved;  // the path that the call names, if any, and the one that it leads to
  struct stat file {};
  Strings argv;
};

// An error if nothing there can be run, so that a search along PATH goes on.
Result<ExecRequest> read_exec_request(Call& call);

}  // namespace sbx
