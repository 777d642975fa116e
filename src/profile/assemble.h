#pragma once

#include <functional>
#include <string>

#include "base/environment.h"
#include "profile/language/layer.h"
#include "rules/policy.h"

// From what the user asked for to the Policy.
namespace sbx {

constexpr std::string_view machine_config = "/etc/sbx";

struct Agent;

struct PolicyRequest {
  std::string profile, workspace;  // empty if not named
  Strings requirements;
  Layer flags;
  Settings<Feature> more_features;  // unlike a profile's list, the flag adds to what is there
  Mechanisms mechanisms;
  Agent* agent = nullptr;                      // for `sbx agent`
  bool heeds_project = true;                   // false only for sbx's own checks, which run no command of the user's
  std::string machine_folder{machine_config};  // for tests; no flag or variable changes it
};

struct PolicySource;

// Where profiles are looked for by name, in order.
Strings profile_folders(const Places& places, std::string_view machine_folder = machine_config);

// Inside another sandbox, `outer` is its policy, whose places are then kept. `kept` gets what later grants need.
// Throws Failure.
Policy assemble_policy(PolicyRequest request, const Environment& environment, const Policy* outer,
                       const std::function<void(const std::string&)>& notice, PolicySource* kept = nullptr);

// Throws Failure if a command under this policy could have made one of the links.
void refuse_writable_links(const Strings& links, const Policy& policy, const std::string& destination);

}  // namespace sbx
