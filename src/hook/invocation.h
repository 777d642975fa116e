#pragma once

#include <sys/types.h>

#include <optional>

#include "base/text.h"

namespace sbx::shell {

// Where a shell takes its commands from, going by its arguments. With neither text nor script, it is stdin.
struct Invocation {
  std::optional<std::string> text;  // of -c
  std::optional<std::string> script;
  bool forces_interactive = false;

  [[nodiscard]] bool reads_stdin() const { return !text && !script; }
};

// `arguments` start with the shell's name.
Invocation read_invocation(const Strings& arguments);

// From /proc. Throws Failure.
Strings arguments_of(pid_t pid);

// Whether the first command of the text is the `eval` of `sbx-shell init`, and runs in the shell itself.
bool starts_with_hook(std::string_view text);

}  // namespace sbx::shell
