#pragma once

#include "base/text.h"

// What sbx-shell does. Each takes the words after its name, and throws Failure.
namespace sbx::shell {

// The text for the calling shell to evaluate.
std::string init(const Strings& words);

// The exit status of the agent.
int launch_agent(const Strings& words);

// The rest are called by sbx-shell's own text and files.

// Like init, for the start-up files of a launch. The words are the shell's name and its $$.
std::string init_launched(const Strings& words);

// At a prompt: what has changed since the last one is a step of the journal. The word is the command line.
void end_step(const Strings& words);

// The words are the options, `--`, the shell's program and its arguments.
[[noreturn]] void restart(const Strings& words);

// Stands in for the shell of that name under a launch. `arguments` start with the shell's own name.
[[noreturn]] void wrap(std::string_view name, Strings arguments);

}  // namespace sbx::shell
