#pragma once

#include <optional>

#include "brokers/proxy/monitor.h"
#include "brokers/proxy/refusal.h"
#include "brokers/proxy/resolver.h"
#include "brokers/proxy/stream.h"
#include "brokers/proxy/url.h"

namespace sbx::proxy {

// The only way out: it asks the policy, and then connects. Every failure is a Refusal.
class Dialer {
 public:
  // Who chose the host.
  enum class Chooser : uint8_t {
    command,  // it must be allowed, and so must its address
    route,    // the profile names it, so it may be a private one; and the command gains no way to it
    forward,  // likewise, and never through the user's own proxy
  };

  Dialer(Resolver& resolver, const Settings& settings, const Environment& outside, Monitor& monitor, Trust& trust)
      : settings_(&settings), outside_(&outside), monitor_(&monitor), trust_(&trust), resolver_(&resolver) {}

  // A `url` with no scheme asks for a tunnel. The result is the user's own proxy, if requests must be addressed to it.
  Task<std::optional<Url>> open(Stream& server, const Url& url, Chooser chooser);

  // Starts TLS, and verifies that the server is this host.
  Task<> secure(Stream& server, const Destination& destination);

  // Tells the monitor, and words the denial for the command.
  [[nodiscard]] Refusal refuse(Code code, const Denial& denial);

 private:
  Task<> admit(const Destination& destination, Chooser chooser);
  void drop_refused(std::vector<Destination>& addresses, const Destination& destination, bool any_is_fatal);
  [[nodiscard]] std::optional<Url> parent_for(const Url& url, Chooser chooser);
  Task<> connect(Stream& server, const Destination& destination, const std::vector<Destination>& addresses);
  [[nodiscard]] Milliseconds patience() const { return Milliseconds(settings_->limits.dial_ms); }

  const Settings* settings_;
  const Environment* outside_;
  Monitor* monitor_;
  Trust* trust_;
  Resolver* resolver_;
};

// For a failure of the connection to this host.
Refusal gateway_refusal(const Destination& destination, const Broken& broken);

}  // namespace sbx::proxy
