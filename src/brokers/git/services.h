#pragma once

#include "brokers/git/connection.h"

// What the broker does for a client. Each throws Failure if it fails.
namespace sbx::git {

void fetch(Connection server, const Session& session);
void push(Connection server, const GitAddress& remote, const Session& session, const UserSetup& user);

void download_lfs(const GitAddress& remote, const Session& session, const UserSetup& user);
void upload_lfs(const GitAddress& remote, const Session& session, const UserSetup& user);

// Throws Declined unless the policy allows it and the key is the user's own.
void sign(Session& session, const UserSetup& user);

}  // namespace sbx::git
