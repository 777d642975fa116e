#pragma once

#include "profile/grants/bounds.h"

namespace sbx {

enum class SandboxState : uint8_t {
  running,
  starting,  // it can still be given a private temporary folder, if it has none and now needs one
};

// `policy`, which was built from `source`, with these grants in place of `source.grants`, and with the safeguards that
// the disk calls for by now. All else stays as it was at the start. Throws Failure.
BuiltPolicy regrant(const Policy& policy, const PolicySource& source, const Grants& grants, SandboxState state);

}  // namespace sbx
