#pragma once

#include "base/channel.h"
#include "launch/signal_relay.h"
#include "plan/plan.h"
#include "supervisor/surroundings.h"

namespace sbx {

// Everything that the monitor's child needs to start the command.
struct Start {
  const Policy& policy;
  const Host& host;
  const Plan& plan;
  const SignalRelay& signals;
  Strings command;  // empty: set everything up, and run nothing
  Strings environment;
  Strings warnings;  // printed once it is sure that this plan is the one
  uid_t user = ::geteuid();
  gid_t group = ::getegid();
};

// The command's Landlock ruleset takes longest to make, so the monitor fills it while its child does the rest.
struct SharedRuleset {
  Fd ruleset;    // empty if there is no Landlock
  Channel done;  // one message, once the grants on the host's files are in
};

// Runs in the monitor's child: sets up the namespaces, starts the command, and becomes its keeper and supervisor.
[[noreturn]] void run_inside(const Start& start, const SharedRuleset& shared, Surroundings around,
                             const Channel& monitor);

// The first part of that. If it meets an obstacle, it tells the monitor and exits.
void set_up_namespaces(const Start& start, Surroundings& around, const Channel& monitor);

// What the command's parent does as soon as it has forked the command, which must not inherit it.
void become_keeper();

// The last part of that, for a command that is already a child of this process. `listener` is empty without a
// supervisor.
[[noreturn]] void supervise(pid_t command, Fd listener, const Policy& policy, Surroundings around,
                            const Channel& monitor);

}  // namespace sbx
