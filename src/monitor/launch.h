#pragma once

#include <functional>
#include <variant>

#include "base/environment.h"
#include "monitor/audit/report.h"
#include "monitor/grants/grant_setup.h"
#include "monitor/preparation.h"
#include "monitor/scratch.h"
#include "monitor/watchdog.h"
#include "plan/plan.h"

namespace sbx {

class Monitor;

// Forks and execs the command, and watches it to its end.
std::optional<Obstacle> start_command(Monitor& monitor, const Attempt& attempt);

// How what is to be confined comes to run. A hooked shell is running already, and has a way of its own.
struct Starter {
  RunKind run_kind = RunKind::command;
  std::function<std::optional<Obstacle>(Monitor&, const Attempt&)> start = start_command;
  std::optional<Host> host;  // if a dry run has found out about it
  Scratch::Tmp tmp = Scratch::Tmp::own;
  bool judges_command = true;            // false: a shell's commands are not known beforehand
  std::string shared_answers;            // see PromptSettings
  std::shared_ptr<const Layout> layout;  // of the policy, if one has been made already
  GrantSetup grants;
  // It stays on duty after the launch, for the lines and the report that the caller writes then.
  std::shared_ptr<Watchdog> watchdog = std::make_shared<Watchdog>();
};

struct Child {
  pid_t pid = 0;
  Channel channel;
};

// For a Starter: does `work` in a child, in the plan's new namespaces. Nothing is mounted there yet.
using ChildWork = std::function<void(const Channel& monitor)>;
std::variant<Child, Obstacle> fork_inside(Monitor& monitor, const Attempt& attempt, const ChildWork& work);
// For a Starter: gives the supervisor its policy and its descriptors. The last two are a hooked shell's, or -1.
void set_up_supervisor(const Channel& supervisor, const Monitor& monitor, const Attempt& attempt,
                       int shared_folder = -1, int new_folders = -1);

// Runs a command under a policy, with the best plan that this host allows. Throws Failure if there is none.
Outcome launch(const Policy& policy, const Strings& command, const Environment& outside, const Starter& starter = {});

// Sets a sandbox up and runs nothing in it, to learn which plan a run would get. `host` learns of each obstacle.
Plan dry_run(const Policy& policy, Host& host, RunKind run_kind = RunKind::command);

// The policy of the sandbox around this process, if there is one and it has a supervisor to ask.
// In a nested sandbox those that are so many levels further out hold too.
std::optional<Policy> enclosing_policy(unsigned long further_out = 0);

}  // namespace sbx
