#pragma once

#include "base/environment.h"

namespace sbx::shell {

// If this is an agent whose own sandbox is on, or that hides its shells, a warning that names the setting. Else empty.
std::string own_sandbox_warning(const Strings& command, const Environment& environment, const std::string& workspace);

}  // namespace sbx::shell
