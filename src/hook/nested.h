#pragma once

#include "profile/options.h"

namespace sbx::shell {

// For a shell that is in a sandbox already: the variables that it should have, if that is all there is left to do.
// Nothing if it has yet to be confined. Throws Failure if the options ask for more than the sandbox holds.
std::optional<Environment> settle_inside(const Options& options, const Environment& environment);

// Throws Failure unless the enclosing sandbox holds all that `inner` would.
void require_held(const Policy& outer, const Policy& inner);

}  // namespace sbx::shell
