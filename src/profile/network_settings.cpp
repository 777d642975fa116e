#include "profile/network_settings.h"

#include <algorithm>

namespace sbx {
namespace {

void check_pattern(const std::string& pattern, const std::string& origin) {
  if (is_registry_set(pattern)) throw Failure(origin + ": only allow_domains takes a set such as " + pattern);
  try {
    check_domain_pattern(pattern);
  } catch (const Failure& failure) {
    throw Failure(origin + ": " + failure.what());
  }
}

void check_services(Settings<Forward>& services) {
  std::map<uint16_t, std::string> hosts;
  for (auto& [service, origin, built_in] : services) {
    if (!service.host.empty()) {
      const std::optional<Destination> target = parse_destination(service.host + ':' + std::to_string(service.port));
      if (!target) throw Failure(origin + ": '" + service.host + "' is not a host's name or address");
      service.host = target->host == "localhost" || target->host == "127.0.0.1" ? "" : target->host;
    }
    if (hosts.emplace(service.port, service.host).first->second != service.host) {
      throw Failure(origin + ": port " + std::to_string(service.port) + " already leads to another host");
    }
  }
}

std::vector<UsersRegistry> members_of(const std::string& set, const Environment& environment, const Policy* outer,
                                      const Policy& policy) {
  std::vector<UsersRegistry> members;
  for (Registry& registry : public_registries(set, policy.tools)) members.push_back({std::move(registry)});
  if (outer == nullptr) {
    std::ranges::move(users_registries(set, policy, environment), std::back_inserter(members));
    return members;
  }
  for (const Registry& registry : outer->network.registries) {
    if (registry.set == set && registry.is_users) members.push_back({registry});
  }
  return members;
}

}  // namespace

std::optional<Destination> upstream_of(const Route& route) {
  std::string_view rest = route.upstream;
  rest.remove_prefix(rest.find("://") + 3);
  return parse_destination(rest.substr(0, rest.find('/')), route.upstream.starts_with("https:") ? 443 : 80);
}

void check_domain_setting(const Given<std::string>& pattern) { check_pattern(pattern.value, pattern.origin); }

void check_network_settings(Layer::Network& network) {
  for (const auto& given : network.allow_domains) {
    if (!is_registry_set(given.value)) check_pattern(given.value, given.origin);
  }
  for (const auto& given : network.deny_domains) check_pattern(given.value, given.origin);
  for (const auto& given : network.secrets) {
    for (const std::string& pattern : given.value.domains) check_pattern(pattern, given.origin);
  }
  for (const auto& given : network.routes) {
    if (!upstream_of(given.value)) throw Failure(given.origin + ": '" + given.value.upstream + "' names no host");
  }
  check_services(network.allow_ports);
  if (value_or(network.enabled, false) && !network.deny_domains.empty()) {
    throw Failure(network.deny_domains.front().origin + ": deny_domains cannot hold once " + network.enabled->origin +
                      " opens the whole network",
                  "leave the network off, and allow every other domain with --allow-domain '*'");
  }
}

NetworkPolicy network_policy(const Layer::Network& network) {
  NetworkPolicy policy{.enabled = value_or(network.enabled, false),
                       .loopback = value_or(network.loopback, Loopback::own),
                       .netlink = value_or(network.netlink, true),
                       .allow_domains = values_of(network.allow_domains),
                       .deny_domains = values_of(network.deny_domains),
                       .listen_ports = values_of(network.listen_ports),
                       .secrets = values_of(network.secrets),
                       .routes = values_of(network.routes)};
  // On an open network the proxy has nothing to allow or to name, so only a secret or a route calls for it.
  policy.proxy = !policy.secrets.empty() || !policy.routes.empty() ||
                 (!policy.enabled && (value_or(network.proxy, false) || !policy.allow_domains.empty()));
  for (const Forward& service : values_of(network.allow_ports)) {
    if (service.host.empty()) {
      policy.allow_ports.push_back(service.port);
    } else if (std::ranges::count(policy.forwards, service.port, &Forward::port) == 0) {
      policy.forwards.push_back(service);
    }
  }
  return policy;
}

void settle_registries(const Settings<std::string>& allowed, const std::vector<Ceiling>& ceilings,
                       const Environment& environment, const Policy* outer, Policy& policy) {
  NetworkPolicy& network = policy.network;
  for (const auto& [set, origin, built_in] : allowed) {
    if (!is_registry_set(set) || std::ranges::count(network.registries, set, &Registry::set) > 0) continue;
    check_registry_set(set, origin, policy.tools);
    std::vector<UsersRegistry> members = members_of(set, environment, outer, policy);
    for (const Ceiling& ceiling : ceilings) hold_registries_to(ceiling, set, origin, members);
    for (UsersRegistry& member : members) network.registries.push_back(std::move(member.registry));
  }
  network.proxy = network.proxy || std::ranges::any_of(network.registries, &Registry::has_login);
}

}  // namespace sbx
