#pragma once

#include <string>

#include "policy/policy.h"

// The monitor's half of the sandbox's own repositories. A record that cannot be written leaves one protected.
namespace sbx {

void record_repository(const Places& places, const std::string& identity);
void forget_repository(const Places& places, const std::string& identity);

// Once a repository has been the workspace, someone works in it, and it is no longer the sandbox's to change.
void disown_workspace(const Policy& policy);

// Git run outside obeys such a repository.
void warn_if_it_runs_programs(const Policy& policy, const std::string& dot_git);

}  // namespace sbx
