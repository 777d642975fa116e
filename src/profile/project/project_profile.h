#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/places.h"
#include "profile/project/restrictions.h"

// What a project's own .sbx/profile.toml means for one run.
namespace sbx {

struct ProjectProfile {
  std::optional<ProfileChain> trusted;     // if it is the run's profile
  std::vector<Restrictions> restrictions;  // which hold over the run's profile, whichever that is
  std::string notice;                      // why some of what it says does not count
};

struct ProjectSearch {
  const Workspace& workspace;
  const Places& places;
  const Strings& folders;  // where profiles are found by name
  bool is_profile_named;   // by --profile, so that the project's cannot be the run's
  const Policy* outer;     // of the enclosing sandbox, or null
};

// Throws Failure if a profile is there and its restrictions cannot be read.
ProjectProfile find_project_profile(const ProjectSearch& search);

// Else `git init` in a subfolder would rid the next run that starts there of the project's profile. Throws Failure.
void refuse_planted_workspace(const std::string& workspace, const Places& places);

}  // namespace sbx
