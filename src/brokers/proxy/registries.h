#pragma once

#include <optional>

#include "brokers/proxy/http.h"
#include "brokers/proxy/url.h"
#include "protocol/proxy.h"

// Tells a download from any other request to a registry.
namespace sbx::proxy {

// For a request that is no download, to a host that only a set of registries allows.
std::optional<Denial> deny_unless_download(const NetworkPolicy& network, const Head& request, const Url& url);

// For a tunnel to such a host in which the command does not speak TLS.
Denial deny_tunnel(const NetworkPolicy& network, const Destination& destination);

bool has_login_for(const Settings& settings, const Destination& destination);

// That of the deepest registry above the URL. Null unless the request is a download, and goes over TLS.
const RegistryLogin* login_for(const Settings& settings, const Head& request, const Url& url);

}  // namespace sbx::proxy
