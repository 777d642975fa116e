#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "rules/policy.h"

// The sets of registries, such as @npm: the hosts that the tools' files list, and those that the user's settings name.
namespace sbx {

// Those that these tools make up, each once.
Strings registry_sets(const ToolPolicy& tools);

// Throws Failure unless it is one of them.
void check_registry_set(const std::string& set, const std::string& origin, const ToolPolicy& tools);

std::vector<Registry> public_registries(const std::string& set, const ToolPolicy& tools);

// What becomes the Authorization header. It never goes into a Policy.
struct RegistryLogin {
  std::string scheme;  // "Bearer", "Basic" or none
  std::string secret;  // for Basic, "user:password"
  Strings variables;   // that it was taken from
};

struct UsersRegistry {
  Registry registry;
  RegistryLogin login;
  std::string token_variable;  // in which the tool looks for the token of this registry alone
};

// Reads no settings that the file rules deny, or that a command could have written.
std::vector<UsersRegistry> users_registries(const std::string& set, const Policy& policy, const Environment& outside);

// Of every set, whether the policy allows it or not.
std::vector<Registry> known_registries(const Policy& policy, const Environment& outside);

// For the allowed sets: each variable that names a registry, less the login in its URL, and a stand-in for each token
// that a tool wants to see before it asks, as Cargo does.
Environment registry_variables(const Policy& policy, const Environment& outside);

}  // namespace sbx
