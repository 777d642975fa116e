#pragma once

#include "brokers/git/push_request.h"
#include "brokers/git/user_setup.h"

namespace sbx::git {

struct Judgement {
  Strings details;  // for the log: what each update does, and the options
  Strings reasons;  // why each update is refused; none if the push may go ahead
};

// A push goes ahead whole or not at all. Asks about what the policy's patterns do not cover, and tells of each denial.
Judgement judge(const PushRequest& request, const GitAddress& remote, const Session& session, const UserSetup& user);

}  // namespace sbx::git
