#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/channel_numbers.h"
#include "base/failure.h"
#include "base/wire.h"
#include "protocol/subtrees.h"
#include "protocol/to_monitor.h"
#include "rules/policy.h"

// What the monitor and the proxy say to each other. It is all in this header, so that `sbx` links none of the proxy.
namespace sbx::proxy {

enum class ToProxy : uint8_t {
  settings,    // a file that holds Settings: first, and again for later connections when grants change them
  connection,  // a ProxyDial, and the other end of its connection
  answer,      // an Answer
};

struct Answer {
  std::string target;
  bool allowed = false;
  SBX_WIRE(target, allowed)
};

// A variable that a secret or a route names.
struct Mask {
  std::string variable, real, stand_in;
  SBX_WIRE(variable, real, stand_in)
};

// The user's Authorization for requests beneath a registry's URL.
struct RegistryLogin {
  std::string host, path;  // as in its Registry
  std::string scheme;      // "Bearer", "Basic" or none
  std::string secret;      // for Basic, "user:password"
  SBX_WIRE(host, path, scheme, secret)
};

struct Limits {
  uint32_t connections = 2048;
  uint32_t greeting_ms = 10'000;  // for a request's head, or a TLS or SOCKS handshake, from its first byte
  uint32_t idle_ms = 120'000;     // before a request begins
  uint32_t stall_ms = 60'000;     // for each piece of a request's body, and of a reply whose client has stopped sending
  uint32_t dial_ms = 30'000;      // for a lookup, for a connection, and for each handshake on it
  SBX_WIRE(connections, greeting_ms, idle_ms, stall_ms, dial_ms)
};

struct Settings {
  NetworkPolicy network;
  std::vector<Mask> masks;
  std::string broker_token;
  std::vector<Assignment> outside;  // the user's own proxy and certificate variables
  Strings command_roots;            // files of certificates that the command would trust without sbx
  Limits limits;
  std::vector<RegistryLogin> logins;
  std::vector<Registry> known_registries;  // of every set, to propose one
  bool is_nested = false;                  // inside a sandbox, whose own proxy looks names up
  SBX_WIRE(network, masks, broker_token, outside, command_roots, limits, logins, known_registries, is_nested)

  [[nodiscard]] bool opens_tls() const { return !network.secrets.empty() || !network.registries.empty(); }
};

// Replaces each ${NAME} of a route's value with value_for(NAME).
template <class Lookup>
std::string fill_references(std::string_view text, const Lookup& value_for) {
  std::string filled;
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) throw Failure("a route's value has a ${ with no }");
    filled += text.substr(0, start);
    filled += value_for(std::string(text.substr(start + 2, end - start - 2)));
    text.remove_prefix(end + 1);
  }
  return filled += text;
}

}  // namespace sbx::proxy
