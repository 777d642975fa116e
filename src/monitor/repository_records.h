#pragma once

#include "rules/policy.h"

// The monitor's half of the sandbox's own repositories. A record that cannot be written leaves one protected.
namespace sbx {

void record_repository(const Places& places, const std::string& identity, const std::string& where);
void update_repository_record(const Places& places, const std::string& identity, const std::string& where);

bool is_record_name(const std::string& identity);

// Where the entry is, if it is still where it was last seen. Else empty.
std::string recorded_path(const Places& places, const std::string& identity);

// Once a repository has been the workspace, someone works in it, and it is no longer the sandbox's to delete.
void disown_workspace(const Policy& policy);

// Removes the records of repositories that are not where they were last seen. It looks at only a few that are.
void sweep_repository_records(const Places& places);

}  // namespace sbx
