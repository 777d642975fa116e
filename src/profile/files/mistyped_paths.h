#pragma once

#include "profile/files/file_rules.h"

namespace sbx {

// Throws Failure for a restriction that looks like shell syntax or a slip, such as "$DIR/key" or "*.{env,pem}", unless
// a file really has such a name. It would hide or protect nothing, and nobody would notice.
void refuse_if_mistyped(const PathRequest& request, const std::string& workspace, const Environment& environment,
                        const Places& places);

}  // namespace sbx
