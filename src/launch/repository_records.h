#pragma once

#include "policy/policy.h"
#include "supervisor/notes.h"

// The monitor's half of the sandbox's own repositories. A record that cannot be written leaves one protected.
namespace sbx {

void record_repository(const Places& places, const RepositoryRecord& record);
void update_repository_record(const Places& places, const RepositoryRecord& record);

// Once a repository has been the workspace, someone works in it, and it is no longer the sandbox's to delete.
void disown_workspace(const Policy& policy);

// Removes the records of repositories that are not where they were last seen. It looks at only a few that are.
void sweep_repository_records(const Places& places);

}  // namespace sbx
