#pragma once

#include "rules/file_tree.h"

// What holds where one policy is inside another. The inner one comes from a sandbox, so it can only take away.
namespace sbx {

// Allows nothing that either match refuses.
PathMatch match_within(PathMatch outer, PathMatch inner, Operation operation);

// The settings in force. Paths, ports and sockets stay `outer`'s: for those, each policy is asked in turn.
Policy policy_within(const Policy& outer, const Policy& inner);

// Whether a FileTree can be built from it, in bounded depth.
bool is_well_formed(const FilePolicy& files);

// What the monitor and the git broker may do for a process in a nested sandbox, at most.
struct ClientRights {
  bool may_ask = true;  // a person, to run a command outside or to push
  bool reads_journal = true;
  bool signs = true, fetches = true;
  std::optional<Strings> pushes;  // nothing: as the enclosing sandbox
  SBX_WIRE(may_ask, reads_journal, signs, fetches, pushes)
};

ClientRights rights_within(const ClientRights& outer, const ClientRights& inner);
GitAccess git_within(GitAccess outer, const ClientRights& inner);

}  // namespace sbx
