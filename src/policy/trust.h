#pragma once

#include <string>
#include <vector>

#include "policy/profile_chain.h"

// The record of a workspace's own profile. It holds whole copies, of the profile and of each file that it extends
// by path, so no hash has to be trusted.
namespace sbx {

std::string workspace_profile(const std::string& workspace);

struct Trust {
  std::vector<ProfileFile> files;  // empty unless the profile is trusted as it stands
  std::string doubt;               // why it is not
};

Trust check_trust(const std::string& profile, const std::string& state);

// The first file is the profile. Both throw Failure.
void record_trust(const std::vector<ProfileFile>& files, const std::string& state);
bool revoke_trust(const std::string& profile, const std::string& state);  // false: there was no record

}  // namespace sbx
