#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rules/decide.h"
#include "rules/policy.h"

// Which hosts the proxy connects to. Nothing here looks a name up.
namespace sbx {

// A host in its one spelling: a lower-case name with no final dot, or an address as inet_ntop writes it.
// 127.1, 0x7f000001 and ::ffff:127.0.0.1 are all 127.0.0.1.
struct Destination {
  std::string host;
  uint16_t port = 0;  // 0: not stated, which every pattern's port matches

  [[nodiscard]] bool is_address() const;
  [[nodiscard]] std::string url_host() const;  // with brackets around an IPv6 address
  [[nodiscard]] std::string text() const;      // "host:port"
  bool operator==(const Destination&) const = default;
};

// From "host", "host:port", "[v6]:port" or a bare IPv6 address. Nothing if it is none of these.
std::optional<Destination> parse_destination(std::string_view text, uint16_t default_port = 0);

// A pattern is a host, `*.name` (its subdomains), `**.name` (those and itself) or `*` (every host), and an optional
// `:port`. Throws Failure for anything else.
void check_domain_pattern(const std::string& pattern);

// Whether an item of allow_domains names a set of registries. Such an item matches no host as a pattern.
inline bool is_registry_set(std::string_view item) { return item.starts_with('@'); }

// Whether the proxy may have to open TLS, and so needs an authority that the command trusts.
bool needs_authority(const NetworkPolicy& policy);

// Those on this host and port.
std::vector<const Registry*> registries_at(const std::vector<Registry>& registries, const Destination& destination);

// The first pattern that matches, or null.
const std::string* matching_domain_pattern(const Strings& patterns, const Destination& destination);

// Whether the ceiling matches everything that the pattern does.
bool domain_pattern_within(const std::string& pattern, const Strings& ceiling);

enum class AddressClass : uint8_t { global, loopback, link_local, internal, reserved };

// An IPv6 address that carries an IPv4 one (NAT64, 6to4 and the like) is classed as that one.
// What is not an address is `reserved`.
AddressClass classify_address(const std::string& address);

enum class Listing : uint8_t { allowed, denied, unlisted };  // an approval can open only what is unlisted

struct HostVerdict {
  Listing listing = Listing::denied;
  std::string rule;
  Strings allow_with;
  bool only_downloads = false;  // nothing but a set of registries allows it
};

// The one function that decides a host and port. The proxy and `why` both ask it.
// For an unlisted host among `known`, it proposes the set.
HostVerdict decide_host(const NetworkPolicy& policy, const Destination& destination,
                        const std::vector<Registry>& known = {});

// For each address that an allowed name resolves to. Never `unlisted`.
HostVerdict decide_resolved(const NetworkPolicy& policy, const Destination& address, const Destination& name = {});

Denial describe(const Destination& destination, const HostVerdict& verdict);

}  // namespace sbx
