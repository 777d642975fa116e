#pragma once

#include <optional>

#include "profile/ceiling.h"
#include "profile/language/layer.h"
#include "rules/domains.h"

namespace sbx {

// The host and port that a route leads to. Nothing if its URL has none.
std::optional<Destination> upstream_of(const Route& route);

// Throws Failure unless it is a domain pattern.
void check_domain_setting(const Given<std::string>& pattern);

// Checks every host and pattern, and puts the hosts of forwards in their one spelling. Throws Failure.
void check_network_settings(Layer::Network& network);

// All but the sockets, whose paths depend on the workspace.
NetworkPolicy network_policy(const Layer::Network& network);

// Fills in the registries of each set among `allowed`, once the policy has its tools and its file rules.
void settle_registries(const Settings<std::string>& allowed, const std::vector<Ceiling>& ceilings,
                       const Environment& environment, const Policy* outer, Policy& policy);

}  // namespace sbx
