#pragma once

#include "profile/grants/grant.h"

// The grants that the user has saved for one workspace. They lie in sbx's config, which no sandbox can change.
namespace sbx {

// Empty if there is no config folder.
std::string saved_grants_file(const std::string& workspace, const Places& places);

// These throw Failure, also for a file that is damaged or of a later version.
Grants read_saved_grants(const std::string& workspace, const Places& places);
void save_grants(const Grants& grants, const std::string& workspace, const Places& places);
void forget_saved_grants(const Grants& grants, const std::string& workspace, const Places& places);

}  // namespace sbx
