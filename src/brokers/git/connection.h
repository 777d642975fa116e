#pragma once

#include "brokers/git/user_setup.h"

namespace sbx::git {

// To a remote's git-upload-pack or git-receive-pack, by way of the user's ssh or git's own HTTP helper.
// Over HTTP each request stands alone, and the helper needs to be told where one ends.
struct Connection {
  Program program;
  Stream from, to;
  bool is_http = false;
  Strings advertisement;  // the server's first words
};

// Each throws Failure if the server has not spoken in time.
Connection connect_for_fetch(const GitAddress& remote, const Session& session, const UserSetup& user);
Connection connect_for_push(const GitAddress& remote, const Session& session, const UserSetup& user);

// With its flush packet.
std::string as_section(const Strings& lines);

// The work of the broker's program under the name "git": see connect_for_push.
int stand_in_for_git(Strings argv);

}  // namespace sbx::git
