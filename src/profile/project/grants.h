#pragma once

#include "profile/places.h"
#include "profile/profile_chain.h"

namespace sbx {

// What a project's profile allows beyond what a run in that workspace has without it, one line each, for a person
// who must decide whether to trust it. Throws Failure for a bad path.
Strings list_grants(const ProfileChain& chain, const Workspace& workspace, const Places& places);

}  // namespace sbx
