#pragma once

#include "rules/policy.h"
#include "rules/resolver.h"

namespace sbx {

// Whether an earlier sandbox could have made a link on the way, to open more than it could read itself. Any project may
// have been a workspace, so that goes for a link that leads out of its project, and for any in /tmp or in sbx's cache.
bool passes_planted_link(const Resolution& place, const std::string& workspace, const Places& places);

}  // namespace sbx
