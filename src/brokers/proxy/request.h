#pragma once

#include <optional>

#include "brokers/proxy/http.h"
#include "brokers/proxy/url.h"

namespace sbx::proxy {

// What a request asks of the proxy.
struct Target {
  enum class Kind : uint8_t { tunnel, fetch, broker };
  Kind kind = Kind::fetch;
  Url url;  // of a tunnel only the destination counts, and of the broker's only the path
};

// `tunnel` is the host whose TLS connection the request came in, if it did. It can then ask for no other.
// Throws Refusal if the request is unclear about where it is to go.
Target interpret(const Head& request, const std::optional<Destination>& tunnel);

// The head for the server at `url`.
Head onward_request(Head request, const Url& url);

}  // namespace sbx::proxy
