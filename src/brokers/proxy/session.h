#pragma once

#include "brokers/proxy/dialer.h"
#include "brokers/proxy/relay.h"

namespace sbx::proxy {

// What all connections share.
struct Services {
  const Settings* settings;
  Dialer* dialer;
  Authority* authority;  // null with neither secrets nor registries
  SparePipes& pipes;
};

// Serves one connection that the command made to this loopback port, to its end.
Task<> serve_connection(Executor executor, Services& services, Fd connection, uint16_t port);

}  // namespace sbx::proxy
