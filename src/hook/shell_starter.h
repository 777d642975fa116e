#pragma once

#include "monitor/launch.h"

namespace sbx::shell {

// The monitor's view of a shell that is waiting to be confined.
struct WaitingShell {
  Child child;
  Environment variables;  // as it has them now
  Environment additions;  // to what the policy gives it
  bool execs = false;     // it is sbx-shell, which will exec the real one
  bool quiet = false;
  Fd lifeline;        // if any: the shell and its jobs end when this becomes readable
  Fd new_folders;     // if any: the list that the shells of its launch share
  std::string group;  // under a launch, the shells that share a folder whatever grants each began with
};

// A Starter's attempt: hands the shell what the plan needs, and watches it to its end. After an obstacle to
// namespaces the shell is still waiting. After any other it is gone.
std::optional<Obstacle> start_shell(WaitingShell& shell, Monitor& monitor, const Attempt& attempt);

}  // namespace sbx::shell
