#pragma once

#include "base/text.h"

// What sbx does when a shell that confines itself starts it. See shell-integration/in_place.h.
namespace sbx::shell {

// Under `sbx-shell launch`, this stands for the options.
constexpr std::string_view launched_word = "--launched";

// The words are the child's pid, the shell's $-, the options, and perhaps `--` and what the child is going to exec.
int be_monitor(const Strings& words);

}  // namespace sbx::shell
