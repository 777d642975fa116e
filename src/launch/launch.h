#pragma once

#include <functional>
#include <variant>

#include "audit/report.h"
#include "base/environment.h"
#include "launch/inside.h"
#include "launch/scratch.h"
#include "launch/watchdog.h"
#include "plan/plan.h"

namespace sbx {

class Monitor;

// Forks and execs the command, and watches it to its end.
std::optional<Obstacle> start_command(Monitor& monitor, const Start& start);

// How what is to be confined comes to run. A hooked shell is running already, and has a way of its own.
struct Starter {
  Shape shape = Shape::command;
  std::function<std::optional<Obstacle>(Monitor&, const Start&)> attempt = start_command;
  std::optional<Host> host;  // if a rehearsal has found out about it
  Scratch::Tmp tmp = Scratch::Tmp::own;
  bool judges_command = true;            // false: a shell's commands are not known beforehand
  std::string shared_answers;            // see Venue
  std::shared_ptr<const Layout> layout;  // of the policy, if one has been made already
  // It stays on duty after the launch, for the lines and the report that the caller writes then.
  std::shared_ptr<Watchdog> watchdog = std::make_shared<Watchdog>();
};

struct Child {
  pid_t pid = 0;
  Channel channel;
};

// For a Starter: does `work` in a child, in the plan's new namespaces. Nothing is mounted there yet.
using ChildWork = std::function<void(const Start&, Surroundings, const Channel& monitor)>;
std::variant<Child, Obstacle> fork_inside(Monitor& monitor, const Start& start, const ChildWork& work);
// For work that is to run beside that of a process just started or woken. Some schedulers would queue the two on one
// processor for milliseconds, so this one moves if they share it.
void step_aside(pid_t other);

Surroundings surroundings_for(const Monitor& monitor, const Plan& plan);

// Runs a command under a policy, with the best plan that this host allows. Throws Failure if there is none.
Outcome launch(const Policy& policy, const Strings& command, const Environment& outside, const Starter& starter = {});

// Sets a sandbox up and runs nothing in it, to learn which plan a run would get. `host` learns of each obstacle.
Plan rehearse(const Policy& policy, Host& host, Shape shape = Shape::command);

// The policy of the sandbox around this process, if there is one and it has a supervisor to ask.
std::optional<Policy> enclosing_policy();

}  // namespace sbx
