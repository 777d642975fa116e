#pragma once

#include "brokers/proxy/http.h"
#include "brokers/proxy/swapper.h"
#include "brokers/proxy/url.h"
#include "protocol/proxy.h"

// Where real secrets enter a request: for a stand-in, or by a route of the broker.
namespace sbx::proxy {

// A request that is ready for its server.
struct Dispatch {
  Url url;
  Head head;
  Swapper body;
  Swapper reply{Swapper::Sought::secret};  // masks a secret that the server sends back
  bool drops_cookies = false;              // one could stand for a login that the proxy has added
};

bool has_secret_for(const NetworkPolicy& network, const Destination& destination);

// Swaps in the secrets that are for this host, and adds a registry's login, if the request is to go over TLS.
Dispatch dispatch_fetch(const Settings& settings, const Head& request, const Url& url);

// Throws Refusal unless the token is right and a route takes this method and path.
Dispatch dispatch_route(const Settings& settings, const Head& request, const std::string& path);

// Throws Failure for a route that could not be served safely.
void check_routes(const NetworkPolicy& network);

}  // namespace sbx::proxy
