#pragma once

#include <array>

#include "base/environment.h"
#include "base/fd.h"
#include "base/host.h"
#include "profile/grants/policy_source.h"
#include "rules/policy.h"

namespace sbx::shell {

// Each has a wrapper. "shell" stands for a $SHELL that is none of the others.
constexpr std::array<std::string_view, 6> wrapped_shells{"bash", "zsh", "dash", "fish", "sh", "shell"};

// What `sbx-shell launch` has fixed for the agent's shells. It lies in a sealed file in memory that the launcher
// holds, and a shell finds it among its ancestors. So no file or variable can change it.
struct Launch {
  pid_t launcher = 0, agent = 0;
  Strings command;  // the agent's
  Strings options;
  Policy policy;
  bool is_held = false;               // the launch is itself in a sandbox, which holds the policy
  std::vector<Obstacle> obstacles;    // of this host
  std::vector<Assignment> originals;  // the user's own BASH_ENV, ZDOTDIR and SHELL, where they were set
  std::vector<Assignment> shells;     // the program behind each wrapper
  PolicySource source;
  bool is_outdated = false;  // the policy lacks grants or safeguards, so each shell must plan again
  SBX_WIRE(launcher, agent, command, options, policy, is_held, obstacles, originals, shells, source, is_outdated)
};

// The launcher's descriptors. Shells end when the second is closed.
struct LaunchFiles {
  LaunchFiles();
  void seal(const Launch& launch) const;
  void replace_record(const Launch& launch) const;

  Fd record, lifeline, answers, new_folders, grants;
};

std::optional<Launch> find_launch();
Launch require_launch();  // throws Failure

// Readable once the launch has ended. Throws Failure.
Fd open_lifeline(const Launch& launch);

// The file in which the launch's shells keep each `always`.
std::string answers_path(const Launch& launch);

// The file of the launch's GrantList.
std::string grants_path(pid_t launcher);

// The list of the folders that the launch's shells have made. Without it, each knows only its own.
Fd open_new_folders(const Launch& launch);

Host examined_host(const Launch& launch);

// Where the wrappers and the start-up files of a launch are installed.
std::string launch_folder();

// The first such program on the path that is no wrapper, or empty.
std::string find_shell(std::string_view name, std::string_view path);
std::string real_shell(const Launch& launch, std::string_view name);

// Whether that process is the agent, written as a shell script or started by one.
bool is_the_agent(const Launch& launch, pid_t shell);

Environment original_variables(const Launch& launch);
// Takes out what the launch has put in, so that shells inside a hooked one start as usual.
void restore_variables(const Launch& launch, Environment& environment);
// What a shell gets if the launch `is_held`.
Environment held_environment(const Launch& launch, Environment environment);

}  // namespace sbx::shell
