#pragma once

#include <string_view>
#include <vector>

#include "rules/decide.h"

namespace sbx {

// The seccomp filter refuses in silence. These are the refusals that a tool's file knows this error message to tell of.
std::vector<Denial> hints_for(std::string_view message, const ToolPolicy& tools);

}  // namespace sbx
