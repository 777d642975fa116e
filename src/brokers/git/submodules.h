#pragma once

#include "brokers/git/user_setup.h"

namespace sbx::git {

// The submodules that the remote's default branch names. The sandbox can write the .gitmodules of the work tree and of
// any local commit, so the file is fetched, once for each sandbox. None if it cannot be had.
std::vector<GitRemote> submodules_of(const GitAddress& remote, const Session& session, const UserSetup& user);

}  // namespace sbx::git
