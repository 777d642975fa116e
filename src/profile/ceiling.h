#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "profile/language/layer.h"
#include "profile/tools/registries.h"

namespace sbx {

// One requirements file. An unset member sets no limit.
struct Ceiling {
  std::string file;
  bool machine_wide = false;  // no variable of the user's may then widen what its paths mean

  std::vector<PathRequest> restrictions;  // `deny` and `protect`
  std::optional<std::vector<PathRequest>> writable, sockets;
  std::optional<Strings> domains, variables, git_push;
  std::optional<std::vector<uint16_t>> ports;
  std::optional<std::vector<Feature>> features;
  std::optional<Loopback> loopback;
  std::optional<GitMode> git;
  std::vector<CommandRule> commands;

  // Each of these would pass other limits, so those limits turn it off unless the file says `true`.
  bool network = true;
  bool host_loopback = true;
  bool git_sign = true, git_fetch = true;
  bool leave = true;       // by an approval
  bool unconfined = true;  // danger-full-access
  bool best_effort = true;
  SBX_WIRE(file, machine_wide, restrictions, writable, sockets, domains, variables, git_push, ports, features, loopback,
           git, commands, network, host_loopback, git_sign, git_fetch, leave, unconfined, best_effort)
};

// Throws Failure, as do all that follow.
Ceiling read_ceiling(const std::string& file, std::string_view text);

// Trims what built-ins ask beyond the ceiling, and refuses what anyone else does. Not for paths and sockets.
void hold_settings_to(const Ceiling& ceiling, Layer& settings, const Mechanisms& mechanisms);

// Drops the registries and logins of a set that are beyond the ceiling, and refuses a set of which nothing is left.
void hold_registries_to(const Ceiling& ceiling, const std::string& set, const std::string& origin,
                        std::vector<UsersRegistry>& members);

// The same for file rules, of which the layers up to `built_in_layers` are sbx's own, and for sockets.
void hold_paths_to(const Ceiling& ceiling, Policy& policy, int built_in_layers, const Environment& environment);

}  // namespace sbx
