#pragma once

#include <optional>
#include <string>

#include "profile/language/node.h"

namespace sbx {

// The profile that says what `--NAME VALUE` does: one section with one key. Nothing for a flag that has no key.
// Flags are read as such profiles, so both take the same values.
std::optional<Node> flag_as_profile(const std::string& name, const std::string& value);

bool flag_takes_path(const std::string& name);

}  // namespace sbx
