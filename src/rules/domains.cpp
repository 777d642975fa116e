#include "rules/domains.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/failure.h"

namespace sbx {
namespace {

using Octets = std::array<uint8_t, 16>;  // an IPv4 address fills the first four

struct Address {
  int family = AF_INET;
  Octets octets{};
};

struct Block {
  int family;
  Octets start;
  unsigned bits;

  [[nodiscard]] bool holds(const Address& address) const {
    for (unsigned bit = 0; bit < bits; ++bit) {
      if (((address.octets.at(bit / 8) ^ start.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
    }
    return address.family == family;
  }
};

struct Carrier {
  Block block;
  size_t offset;  // of the IPv4 address inside
};

constexpr Carrier mapped{{AF_INET6, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96}, 12};
constexpr std::array carriers{
    mapped,                                              //
    Carrier{{AF_INET6, {0, 0x64, 0xff, 0x9b}, 96}, 12},  // NAT64
    Carrier{{AF_INET6, {0x20, 0x02}, 16}, 2},            // 6to4
};

// The first match counts. The ranges for documentation and benchmarks are global: VPN clients hand them out as
// stand-ins for public names.
constexpr auto classes = std::to_array<std::pair<Block, AddressClass>>({
    {{AF_INET, {0}, 8}, AddressClass::loopback},  // Linux takes 0.0.0.0 for this host
    {{AF_INET, {127}, 8}, AddressClass::loopback},
    {{AF_INET, {169, 254}, 16}, AddressClass::link_local},
    {{AF_INET, {10}, 8}, AddressClass::internal},
    {{AF_INET, {100, 64}, 10}, AddressClass::internal},
    {{AF_INET, {172, 16}, 12}, AddressClass::internal},
    {{AF_INET, {192, 168}, 16}, AddressClass::internal},
    {{AF_INET, {168, 63, 129, 16}, 32}, AddressClass::internal},  // Azure's host agent
    {{AF_INET, {192, 0, 0}, 24}, AddressClass::reserved},
    {{AF_INET, {224}, 3}, AddressClass::reserved},
    {{AF_INET, {}, 0}, AddressClass::global},
    {{AF_INET6, {}, 127}, AddressClass::loopback},
    {{AF_INET6, {0xfe, 0x80}, 10}, AddressClass::link_local},
    {{AF_INET6, {0xfe, 0xc0}, 10}, AddressClass::internal},
    {{AF_INET6, {0xfc}, 7}, AddressClass::internal},
    {{AF_INET6, {0x20, 0x01, 0, 0}, 32}, AddressClass::reserved},  // Teredo
    {{AF_INET6, {0x20}, 3}, AddressClass::global},
});

Address unwrapped(const Address& address, const Carrier& carrier) {
  if (!carrier.block.holds(address)) return address;
  Address inner;
  std::copy_n(&address.octets.at(carrier.offset), 4, inner.octets.begin());
  return inner;
}

// Takes every spelling that the resolver would take for an address.
std::optional<Address> parse_address(const std::string& text) {
  // The C functions stop at a NUL or a space.
  if (text.find_first_not_of("0123456789abcdefABCDEFxX.:") != std::string::npos) return std::nullopt;
  Address address{AF_INET6};
  if (::inet_pton(AF_INET6, text.c_str(), address.octets.data()) == 1) return unwrapped(address, mapped);
  in_addr old{};
  if (::inet_aton(text.c_str(), &old) == 0) return std::nullopt;
  address = {};
  std::memcpy(address.octets.data(), &old, sizeof old);
  return address;
}

std::string spelled(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(address.family, address.octets.data(), text.data(), text.size());
}

bool is_name(std::string_view name) {
  constexpr size_t longest_name = 253;
  constexpr size_t longest_label = 63;
  if (name.empty() || name.size() > longest_name || name.front() == '.' || name.back() == '.' ||
      name.find("..") != std::string_view::npos ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string_view::npos) {
    return false;
  }
  const std::vector<std::string_view> labels = split(name, '.');
  return labels.back().find_first_not_of("0123456789") != std::string_view::npos &&
         std::ranges::all_of(labels, [](std::string_view label) { return label.size() <= longest_label; });
}

struct Pattern {
  Destination base;  // an empty host: every host
  bool itself = true;
  bool beneath = false;

  [[nodiscard]] bool takes_port(uint16_t port) const { return base.port == 0 || base.port == port; }
  [[nodiscard]] bool takes_host(const std::string& host) const {
    return base.host.empty() || (itself && host == base.host) || (beneath && host.ends_with('.' + base.host));
  }
};

std::optional<uint16_t> parse_port(std::string_view text) {
  const std::optional<uint16_t> port = parse_number<uint16_t>(text);
  return port == 0 ? std::nullopt : port;
}

std::optional<Pattern> parse_pattern(std::string_view text) {
  const size_t stars = std::min(text.find_first_not_of('*'), text.size());
  const std::string_view rest = text.substr(stars);
  if (stars > 2) return std::nullopt;
  if (stars > 0 && !rest.starts_with('.')) {
    if (rest.empty()) return Pattern{.beneath = true};
    const std::optional<uint16_t> port = rest.starts_with(':') ? parse_port(rest.substr(1)) : std::nullopt;
    if (!port) return std::nullopt;
    return Pattern{.base = {"", *port}, .beneath = true};
  }
  const std::optional<Destination> base = parse_destination(stars > 0 ? rest.substr(1) : rest);
  if (!base || (stars > 0 && base->is_address())) return std::nullopt;
  return Pattern{.base = *base, .itself = stars != 1, .beneath = stars > 0};
}

bool lists_address(const Strings& patterns, const Destination& address) {
  return std::ranges::any_of(patterns, [&](const std::string& text) {
    const std::optional<Pattern> pattern = parse_pattern(text);
    return pattern && pattern->base.host == address.host && (address.port == 0 || pattern->takes_port(address.port));
  });
}

// A wildcard never opens an address that is not global.
bool is_listed_itself(const NetworkPolicy& policy, const Destination& address) {
  return lists_address(policy.allow_domains, address) ||
         std::ranges::any_of(policy.secrets, [&](const Secret& one) { return lists_address(one.domains, address); });
}

std::string class_name(AddressClass kind) {
  switch (kind) {
    case AddressClass::global: return "public";
    case AddressClass::loopback: return "loopback";
    case AddressClass::link_local: return "link-local";
    case AddressClass::internal: return "private";
    case AddressClass::reserved: break;
  }
  return "reserved";
}

bool outside_ceiling(const NetworkPolicy& policy, const Destination& destination) {
  return policy.domain_ceiling && matching_domain_pattern(*policy.domain_ceiling, destination) == nullptr;
}

HostVerdict decide_by_patterns(const NetworkPolicy& policy, const Destination& destination) {
  if (outside_ceiling(policy, destination)) return {Listing::denied, "outside the domains that the requirements allow"};
  if (policy.enabled) return {Listing::allowed, "the network is enabled"};
  if (destination.is_address() && !is_listed_itself(policy, destination)) {
    if (HostVerdict verdict = decide_resolved(policy, destination); verdict.listing == Listing::denied) return verdict;
  }
  if (const std::string* pattern = matching_domain_pattern(policy.allow_domains, destination)) {
    return {Listing::allowed, "allow_domains has " + *pattern};
  }
  for (const Secret& secret : policy.secrets) {
    if (const std::string* pattern = matching_domain_pattern(secret.domains, destination)) {
      return {Listing::allowed, "the secret " + secret.variable + " is for " + *pattern};
    }
  }
  return {Listing::unlisted, "not an allowed domain", {"--allow-domain", destination.url_host()}};
}

}  // namespace

bool Destination::is_address() const { return parse_address(host).has_value(); }

std::string Destination::url_host() const { return host.find(':') == std::string::npos ? host : '[' + host + ']'; }

std::string Destination::text() const { return port == 0 ? url_host() : url_host() + ':' + std::to_string(port); }

std::optional<Destination> parse_destination(std::string_view text, uint16_t default_port) {
  std::optional<uint16_t> port = default_port;
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && (text.find(':') == colon || text.substr(0, colon).ends_with(']'))) {
    port = parse_port(text.substr(colon + 1));
    text = text.substr(0, colon);
  }
  if (!port) return std::nullopt;
  const bool is_ipv6 = text.find(':') != std::string_view::npos;
  if (is_ipv6 && text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (!is_ipv6 && text.ends_with('.')) text.remove_suffix(1);
  const std::string host = lowercase(text);
  if (const std::optional<Address> address = parse_address(host)) return Destination{spelled(*address), *port};
  if (!is_name(host)) return std::nullopt;
  return Destination{host, *port};
}

void check_domain_pattern(const std::string& pattern) {
  const std::optional<Pattern> parsed = parse_pattern(pattern);
  if (!parsed) {
    throw Failure("'" + pattern +
                  "' is not a domain pattern: write a.org, *.a.org, **.a.org or an address, in ASCII, with an "
                  "optional :port and no scheme or path");
  }
  const Destination& base = parsed->base;
  if (base.is_address() && pattern.find(':') == pattern.rfind(':') &&
      pattern.substr(0, pattern.find(':')) != base.host) {
    throw Failure("'" + pattern + "' is an unclear spelling of an address: write " + base.text());
  }
}

bool needs_authority(const NetworkPolicy& policy) {
  return !policy.secrets.empty() || std::ranges::any_of(policy.allow_domains, is_registry_set);
}

std::vector<const Registry*> registries_at(const std::vector<Registry>& registries, const Destination& destination) {
  std::vector<const Registry*> found;
  for (const Registry& registry : registries) {
    if (matching_domain_pattern({registry.host}, destination) != nullptr) found.push_back(&registry);
  }
  return found;
}

const std::string* matching_domain_pattern(const Strings& patterns, const Destination& destination) {
  const auto found = std::ranges::find_if(patterns, [&](const std::string& text) {
    const std::optional<Pattern> pattern = parse_pattern(text);
    return pattern && pattern->takes_host(destination.host) &&
           (destination.port == 0 || pattern->takes_port(destination.port));
  });
  return found == patterns.end() ? nullptr : &*found;
}

bool domain_pattern_within(const std::string& pattern, const Strings& ceiling) {
  if (is_registry_set(pattern)) return contains(ceiling, pattern) || contains(ceiling, "*");
  const std::optional<Pattern> inner = parse_pattern(pattern);
  if (!inner) return false;
  const std::string& host = inner->base.host;
  bool itself = !inner->itself;
  bool beneath = !inner->beneath;
  for (const std::string& text : ceiling) {
    const std::optional<Pattern> outer = parse_pattern(text);
    if (!outer || !outer->takes_port(inner->base.port)) continue;
    itself = itself || outer->takes_host(host);
    beneath = beneath || (outer->beneath && outer->takes_host("*." + host));
  }
  return itself && beneath;
}

AddressClass classify_address(const std::string& address) {
  std::optional<Address> parsed = parse_address(address);
  if (!parsed) return AddressClass::reserved;
  for (const Carrier& carrier : carriers) parsed = unwrapped(*parsed, carrier);
  for (const auto& [block, kind] : classes) {
    if (block.holds(*parsed)) return kind;
  }
  return AddressClass::reserved;
}

HostVerdict decide_host(const NetworkPolicy& policy, const Destination& destination,
                        const std::vector<Registry>& known) {
  // With no port stated the question is "on any port?", which a denial of one port does not settle.
  const Destination for_denials{destination.host, destination.port == 0 ? uint16_t{UINT16_MAX} : destination.port};
  if (const std::string* pattern = matching_domain_pattern(policy.deny_domains, for_denials)) {
    return {Listing::denied, "deny_domains has " + *pattern};
  }
  HostVerdict verdict = decide_by_patterns(policy, destination);
  if (verdict.listing == Listing::allowed) return verdict;
  // The requirements have had their say about each registry.
  if (const std::vector<const Registry*> found = registries_at(policy.registries, destination); !found.empty()) {
    return {Listing::allowed, found.front()->set + " allows downloads", {}, true};
  }
  const std::vector<const Registry*> found = registries_at(known, destination);
  if (found.empty() && matching_domain_pattern(policy.agent_domains, destination) != nullptr) {
    return {Listing::denied, "only the agent's own process may reach its provider"};
  }
  if (!found.empty() &&
      (verdict.listing == Listing::unlisted ||
       (!found.front()->is_users && contains(policy.domain_ceiling.value_or(Strings()), found.front()->set)))) {
    verdict.allow_with = {"--allow-domain", found.front()->set};
  }
  return verdict;
}

HostVerdict decide_resolved(const NetworkPolicy& policy, const Destination& address, const Destination& name) {
  if (address.port != 0 && lists_address(policy.deny_domains, address)) {
    return {Listing::denied, "deny_domains has " + address.url_host()};
  }
  const AddressClass kind = classify_address(address.host);
  const std::string what = address.url_host() + " is a " + class_name(kind) + " address";
  if (kind == AddressClass::global || policy.enabled) return {Listing::allowed, what};
  if (is_listed_itself(policy, address)) return {Listing::allowed, what + " that is itself listed"};
  if (kind == AddressClass::internal &&
      std::ranges::any_of(registries_at(policy.registries, name), &Registry::is_users)) {
    return {Listing::allowed, what + " of the user's own registry"};
  }
  if (outside_ceiling(policy, address)) return {Listing::denied, what};
  return {Listing::denied, what, {"--allow-domain", address.text()}};
}

Denial describe(const Destination& destination, const HostVerdict& verdict) {
  return {.operation = "connect", .target = destination.text(), .rule = verdict.rule, .allow_with = verdict.allow_with};
}

}  // namespace sbx
