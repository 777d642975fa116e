#pragma once

#include <functional>

#include "base/channel.h"
#include "monitor/signal_relay.h"
#include "plan/plan.h"

namespace sbx {

struct AgentCommands;

// One attempt to start a sandbox, under one plan.
struct Attempt {
  const Policy& policy;
  const Host& host;
  const Plan& plan;
  const SignalRelay& signals;
  Strings command;  // empty: set everything up, and run nothing
  Strings environment;
  Strings warnings;               // printed once it is sure that this plan is the one
  std::vector<int> future_roots;  // see MissingRoots
  int journal_slot = -1;
  const AgentCommands* commands = nullptr;  // under `sbx agent`, where the rest is for the agent's own process
  std::vector<int> future_roots_of_commands;
  std::function<void()> before_exec;  // in the command's process
  uid_t user = ::geteuid();
  gid_t group = ::getegid();
};

// From outside, since the sandbox's mounts may not show it. Throws Failure.
Fd open_supervisor_program();

struct Rulesets {
  Fd supervisor, command;  // empty where there is none
};

// These run in the monitor's child, in the plan's new namespaces.

// Maps the ids, and makes the mounts. If it meets an obstacle, it tells the monitor and exits.
void set_up_namespaces(const Attempt& attempt, const Channel& monitor);

// It must see the files and the streams as the command will. `more` is for the supervisor. Throws Failure.
Rulesets build_rulesets(const Attempt& attempt, const Fd& program, const std::vector<Grant>& more = {});

// All of that and the network, and then the start-up sequence: this process becomes the supervisor, and its child the
// command.
[[noreturn]] void start_sandbox(const Attempt& attempt, Fd program, const Channel& monitor);

}  // namespace sbx
