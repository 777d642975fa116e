#include "rules/connections.h"

#include <algorithm>

namespace sbx {

ConnectionVerdict decide_loopback(const NetworkPolicy& policy, uint16_t port) {
  if (policy.proxy && port == NetworkPolicy::proxy_port) return {Reach::proxied, "sbx's proxy"};
  const auto forward = std::ranges::find(policy.forwards, port, &Forward::port);
  if (forward != policy.forwards.end()) return {Reach::proxied, "forwarded to " + forward->host + " by allow_ports"};
  if (policy.enabled) return decide_remote(policy);
  if (contains(policy.allow_ports, port)) return {Reach::allowed, "listed in allow_ports"};
  if (policy.loopback == Loopback::host) return {Reach::allowed, "the host's loopback is open"};
  const Strings flag{"--allow-port", std::to_string(port)};
  if (decide_listening(policy, port).reach == Reach::denied) return {Reach::denied, "loopback is off", flag};
  return {Reach::own_only, "only the sandbox's own listeners can be reached", flag};
}

ConnectionVerdict decide_remote(const NetworkPolicy& policy) {
  if (policy.enabled) return {Reach::allowed, "the network is on"};
  return {Reach::denied, policy.proxy ? "the network is off but for the proxy" : "the network is off",
          policy.deny_domains.empty() ? Strings{"--net"} : Strings{}};  // the two cannot go together
}

ConnectionVerdict decide_listening(const NetworkPolicy& policy, uint16_t port) {
  if (policy.enabled) return decide_remote(policy);
  if (contains(policy.listen_ports, port)) return {Reach::allowed, "listed in listen_ports"};
  if (policy.loopback != Loopback::off) return {Reach::allowed, "loopback is on"};
  return {Reach::denied, "loopback is off", {"--loopback", "private"}};
}

ConnectionVerdict decide_unix_socket(const NetworkPolicy& policy, const std::string& name) {
  if (contains(policy.allow_sockets, name)) return {Reach::allowed, "listed in allow_sockets"};
  return {Reach::own_only, "only the sandbox's own sockets can be reached", {"--allow-socket", name}};
}

Denial describe(std::string operation, std::string target, const ConnectionVerdict& verdict) {
  return {std::move(operation), std::move(target), verdict.rule, verdict.allow_with};
}

Denial describe_name_lookup(const NetworkPolicy& policy) {
  return {"lookup", "DNS", "the network is off (--allow-domain NAME opens one host through the proxy)",
          decide_remote(policy).allow_with};
}

}  // namespace sbx
