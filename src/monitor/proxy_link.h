#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/environment.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "protocol/subtrees.h"
#include "rules/decide.h"
#include "rules/policy.h"

namespace sbx {

// The monitor's side of the proxy, which starts at the first connection and ends with this object.
class ProxyLink {
 public:
  struct Listener {
    std::function<void(const Denial&)> denied;
    // Asks about a "host:port" that is on neither list. The answer may come later.
    std::function<void(const std::string& target, std::function<void(bool allowed)> answer)> ask;
  };

  // `outside` has the real secrets and the user's own proxy settings. Throws Failure if a secret is missing.
  ProxyLink(const Policy& policy, const Environment& outside, EventLoop& loop, Listener listener);
  ProxyLink(const ProxyLink&) = delete;
  ProxyLink(ProxyLink&&) = delete;
  ProxyLink& operator=(const ProxyLink&) = delete;
  ProxyLink& operator=(ProxyLink&&) = delete;
  ~ProxyLink();

  // Adds the proxy's variables and the stand-ins. With secrets, the proxy starts now, to make its certificate.
  void announce(Environment& inside);

  // Serves one TCP connection that the command made to this loopback port: the proxy's own, or a forward's.
  void serve(Fd connection, ProxyDial dial);

  // After a grant has changed the policy. Returns a sentence for each thing that the proxy cannot take now.
  Strings follow_policy();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sbx
