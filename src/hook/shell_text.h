#pragma once

#include "base/environment.h"

// Text for a shell to evaluate. It is one line with no comment, so that an `eval` without quotes still runs it.
namespace sbx::shell {

enum class Dialect : uint8_t { bash, zsh, dash, fish };

inline bool is_bash_or_zsh(Dialect dialect) { return dialect == Dialect::bash || dialect == Dialect::zsh; }

// `exit` alone would only leave a file that fish is sourcing. And while fish has jobs, it does not even exec.
constexpr std::string_view exit_refused =
    "exec /bin/sh -c 'exit 125'; eval 'builtin disown (builtin jobs -p)'; exec /bin/sh -c 'exit 125'; exit 125";

// The same words to all four shells.
std::string portable_line(const Strings& words);

// Runs the command, and ends the shell if it fails. Any of the four shells can parse what this adds.
std::string or_exit(const std::string& command);

// The variables of `before` that `after` lacks or has with another value.
Strings stale_names(const Environment& before, const Environment& after);

// One command that turns a shell's exported variables from `before` into `after`. For bash and zsh it is ASCII.
// A name that no shell can spell is left alone if it is to go, and throws Failure if it is to be set.
std::string change_variables(const Environment& before, const Environment& after, Dialect dialect);

}  // namespace sbx::shell
