#pragma once

#include <cstdint>
#include <string>

#include "rules/decide.h"
#include "rules/policy.h"

// Which direct connections a command may make. The supervisor and `why` both ask here.
namespace sbx {

enum class Reach : uint8_t {
  allowed,
  own_only,  // only if the listener is the sandbox's own
  proxied,   // sbx's proxy takes the connection
  denied,
};

struct ConnectionVerdict {
  Reach reach = Reach::denied;
  std::string rule;
  Strings allow_with;
};

ConnectionVerdict decide_loopback(const NetworkPolicy& policy, uint16_t port);
ConnectionVerdict decide_remote(const NetworkPolicy& policy);
ConnectionVerdict decide_listening(const NetworkPolicy& policy, uint16_t port);

// A path with links resolved, or "@name" for an abstract socket. A hidden path is denied by the file rules too.
ConnectionVerdict decide_unix_socket(const NetworkPolicy& policy, const std::string& name);

Denial describe(std::string operation, std::string target, const ConnectionVerdict& verdict);
Denial describe_name_lookup(const NetworkPolicy& policy);

}  // namespace sbx
