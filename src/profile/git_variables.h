#pragma once

#include "base/environment.h"
#include "rules/policy.h"

namespace sbx {

// Has git run the broker's client in place of ssh, its HTTP helper, ssh-keygen and gpg. No URL changes, and the client
// runs the usual program for whatever the broker declines. So it is also there to explain what the policy lacks.
void route_git_to_broker(const Policy& policy, Environment& inside);

// Whether that includes signing.
bool routes_signing(const Policy& policy);

}  // namespace sbx
