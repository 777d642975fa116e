#pragma once

#include "base/environment.h"
#include "rules/policy.h"

// What ordinary tools need in order to work with a home directory that they cannot write, or not wholly read.
namespace sbx {

constexpr std::string_view cache_prefix = ":cache/";

// Whether a command can reach any other machine without asking.
bool reaches_network(const NetworkPolicy& network);

// Without :cache, what tools keep lasts for one run. Empty if there is no place at all.
inline const std::string& tool_cache(const Policy& policy) {
  return policy.places.cache.empty() ? policy.places.private_tmp : policy.places.cache;
}

// The variables to lay over `inherited`, which is what the command gets of `outside`.
Environment tool_variables(const Policy& policy, const Environment& outside, const Environment& inherited);

// Adds a setting to those that git takes from GIT_CONFIG_COUNT and its variables.
void add_git_config(const std::string& key, std::string value, const Environment& inherited, Environment& variables);

// What `env.set` gives. A value that starts with ":cache/" names a folder there, which prepare_tool_folders makes.
std::string assigned_value(const Policy& policy, const Assignment& assignment);

}  // namespace sbx
