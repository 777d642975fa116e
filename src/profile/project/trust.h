#pragma once

#include <string>
#include <vector>

#include "profile/profile_chain.h"

// The record of a workspace's own profile. It holds whole copies, of the profile and of each file that it extends
// by path, so no hash has to be trusted. A record serves every work tree of its repository.
namespace sbx {

std::string workspace_profile(const std::string& workspace);

struct Trust {
  std::vector<ProfileFile> files;  // as they were last trusted, under this work tree's names; empty if they never were
  std::string doubt;               // why the profile is not trusted as it stands; empty if it is
  bool is_damaged = false;         // there is a record, and what it held is unknown

  // For load_profile_chain: takes each file from `files`, and never asks the disk.
  [[nodiscard]] ProfileReader reader() const;
};

Trust check_trust(const std::string& profile, const std::string& state);

// The first file is the profile. Both throw Failure.
void record_trust(const std::vector<ProfileFile>& files, const std::string& state);
bool revoke_trust(const std::string& profile, const std::string& state);  // false: there was no record

}  // namespace sbx
