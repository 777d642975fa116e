#pragma once

#include <string>
#include <vector>

#include "base/confinement.h"
#include "base/fd.h"

namespace sbx {

namespace shim {

// A Landlock ruleset with these grants, and with the standard streams, each as far as it is open.
// A path that has gone or has become a link gets no grant. Empty if the Ruleset handles nothing.
Fd build_ruleset(const Ruleset& ruleset);

}  // namespace shim
}  // namespace sbx
