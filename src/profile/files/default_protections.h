#pragma once

#include <set>

#include "profile/files/file_rules.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"

namespace sbx {

// Adds to `policy` the protections that hold unless they are lifted: the default names at each of `tops`, the user's
// own start-up files, and the repositories around the tops with what their config names. `granted` has the rules that
// were asked for. Throws Failure for a lift that meets no protection.
void add_default_protections(const FileRequests& requests, const Environment& environment, const Places& places,
                             const FileTree& granted, std::set<std::string> tops, Resolver& resolver,
                             FilePolicy& policy);

}  // namespace sbx
