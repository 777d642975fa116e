#pragma once

#include <string>
#include <vector>

#include "rules/decide.h"
#include "rules/policy.h"

namespace sbx {

struct LearnedFrom {
  Strings command;
  std::vector<std::pair<std::string, std::string>> flags;  // the name and value of each; paths are absolute
  std::vector<Denial> denials;
  std::vector<Denial> unfelt;  // the command succeeded, and did not complain of these
};

// A profile that extends the policy's with the flags and with what would have allowed each denial. The command chose
// the denials, so what would hand it a credential, a protected file or far more than it touched is commented out.
// So is what it did without.
std::string learned_profile(const Policy& policy, const LearnedFrom& run);

}  // namespace sbx
