#pragma once

#include <cerrno>
#include <span>

#include "shell-integration/in_place.h"
#include "shell-integration/scrub.h"

// What the modules for bash and zsh share. They link no library, not even the C library: each symbol comes from the
// shell that loads them, so one build serves the shells of every distribution.
namespace sbx::hook {

constexpr size_t most_arguments = 4096;

// The hook evaluates this variable once the module has returned.
constexpr const char* changes_variable = "_sbx_changes";

// `arguments` are the path of sbx and then the monitor's words. `forget` takes a name out of the environment, as far
// as `unset` would not. `deliver` takes the text for changes_variable.
template <class Forget, class Deliver>
void confine_shell(std::span<char* const> arguments, char* const* environment, Forget forget, Deliver deliver) {
  InPlace shell(arguments.front(), arguments.subspan(1), environment);
  const ShellPlan& plan = shell.plan();
  for_each_string(shell.bytes(plan.stale_names), [&](std::span<char> name) { forget(name.data()); });
  if (!scrub_first_environment(shell.bytes(plan.environment)) || !scrub_memory(shell.bytes(plan.secrets))) {
    shell.fail("take the secrets out of the shell's memory");
  }
  deliver(shell.bytes(plan.changes).data());
  shell.confine();
}

}  // namespace sbx::hook
