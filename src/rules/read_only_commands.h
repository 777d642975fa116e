#pragma once

#include <string_view>

#include "base/text.h"

namespace sbx {

// A bare name, or a path in the system's own folders. `./ls` is anybody's program.
bool is_system_program(std::string_view program);

// Whether the command is known to change nothing and to start no other program. This only spares a question: the
// command is confined all the same. With `has_globs`, any word could still become an option.
bool is_read_only(const Strings& argv, bool has_globs = false);

}  // namespace sbx
