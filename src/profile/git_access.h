#pragma once

#include "profile/language/layer.h"

namespace sbx {

// What the settings allow, with the remotes and the signing key that the workspace's repository has now. The policy's
// file rules must be settled. `vouches`: --git-fetch was given. Throws Failure if a setting cannot hold.
GitAccess git_access(const Layer::Git& settings, bool vouches, const Policy& policy);

// Lets no approval pass these patterns.
void limit_pushes(const Strings& patterns, GitAccess& access);

}  // namespace sbx
