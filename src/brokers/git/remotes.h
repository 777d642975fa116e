#pragma once

#include "brokers/git/user_setup.h"

namespace sbx::git {

// The broker's own record of the remote that the request names, if the policy lets the request use it.
// Throws Declined otherwise, after a denial if the address is a remote's.
GitAddress admit_remote(const Session& session, const UserSetup& user);

// Whether the sandbox may send there without the broker, and so without the user's keys.
bool sandbox_reaches(const GitAddress& address, const NetworkPolicy& network);

// What a denial calls the request.
std::string operation_of(Service service);

}  // namespace sbx::git
