#pragma once

#include "base/environment.h"
#include "policy/policy.h"

// What ordinary tools need in order to work with a home directory that they cannot write, or not wholly read.
namespace sbx {

// Whether a command can reach any other machine without asking.
bool reaches_network(const NetworkPolicy& network);

// The variables to lay over `inherited`, which is what the command gets of `outside`.
Environment tool_variables(const Policy& policy, const Environment& outside, const Environment& inherited);

// What `env.set` gives. A value that starts with ":cache/" names a folder there, which prepare_tool_folders makes.
std::string assigned_value(const Policy& policy, const Assignment& assignment);

// Links to the user's settings and Gradle distributions, where those variables lead a tool away from them.
// Call it once the cache and the private temporary folder exist. It follows no link in them, and never fails.
void prepare_tool_folders(const Policy& policy, const Environment& outside);

}  // namespace sbx
