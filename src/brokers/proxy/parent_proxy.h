#pragma once

#include <optional>
#include <string>

#include "base/environment.h"
#include "brokers/proxy/url.h"

// The user's own proxy, through which this one reaches the network.
namespace sbx::proxy {

// The one that `outside` names for this scheme and host, if any. Throws Refusal if that variable holds no usable URL.
std::optional<Url> parent_proxy_for(const Environment& outside, const std::string& scheme,
                                    const Destination& destination);

// Whether a NO_PROXY list names the host: by `*`, a domain with its subdomains, an address or a CIDR block.
bool is_bypassed(std::string list, const Destination& destination);

struct Login {
  std::string user, password;
};
Login login_of(const Url& parent);

// The value for Proxy-Authorization, or empty.
std::string authorization_for(const Url& parent);

}  // namespace sbx::proxy
