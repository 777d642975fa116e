#pragma once

#include <sys/types.h>

#include "base/environment.h"

// dash and fish load no module, so they are confined by starting them again.
namespace sbx::shell {

// The shell's program and then all its arguments. Throws Failure if starting it again would repeat or lose a command.
Strings words_to_restart(pid_t shell, const Environment& environment);

// Live ones, apart from this process.
bool has_other_children(pid_t shell);

// Confines this process as a hooked shell, and execs the program. `options` go to the monitor. `kept` is laid over
// the environment that the policy gives.
[[noreturn]] void exec_confined(const Strings& options, const std::string& program, const Strings& arguments,
                                const Environment& kept);

[[noreturn]] void exec_shell(const std::string& program, Strings arguments, const Environment& environment);

}  // namespace sbx::shell
