#pragma once

#include <string>

#include "supervisor/call.h"

namespace sbx {

// The supervisor's copy of what a call is to send on a UDP socket.
struct Datagram {
  std::string address;  // a sockaddr; empty for the socket's peer
  std::string data;
  std::string options;  // control messages, without those that could change its way
  int flags = 0;
};

// For write, writev, sendto and sendmsg.
Result<Datagram> read_datagram(Call& call);

// From the msghdr at this address.
Result<Datagram> read_message(Call& call, uint64_t header, int flags);

}  // namespace sbx
