#pragma once

#include <string>
#include <vector>

#include "profile/files/file_rules.h"

// A masked file is hidden, and a command that opens it to read gets a copy with stand-ins for its secrets.
namespace sbx {

struct Masks {
  std::vector<StandIn> files;
  Strings notices;
};

// `policy` has every file rule but the masks, so that a mask never shows what would be hidden without it.
// Fills in the path and the stand-in of each secret that has a file. Throws Failure.
Masks prepare_masks(const std::vector<PathRequest>& requests, const Environment& environment, const Policy* outer,
                    Policy& policy);

// Once the rules hide the files too. One that a later layer has granted by name is read as it is.
void serve_masks(Masks masks, Policy& policy, Strings& notices);

}  // namespace sbx
