#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/ip_address.h"

namespace sbx {

struct Listener {
  IpAddress address;
  ino_t inode;
  uint64_t cookie = 0;  // never reused, unlike the inode; 0 if the kernel has no socket diagnostics
};

// Asks the kernel who is listening, in the network namespace where the socket was opened.
class Listeners {
 public:
  static Fd open_socket();

  Listeners() = default;
  explicit Listeners(Fd socket) : socket_(std::move(socket)) {}

  Result<std::vector<Listener>> on_tcp_port(uint16_t port) { return on_port(IPPROTO_TCP, port); }
  Result<std::vector<Listener>> on_udp_port(uint16_t port) { return on_port(IPPROTO_UDP, port); }

 private:
  Result<std::vector<Listener>> on_port(int protocol, uint16_t port);
  Status ask_kernel(int family, int protocol, uint16_t port, std::vector<Listener>& found);

  Fd socket_;
};

// The inodes of every Unix socket that has this abstract name, and perhaps of some that only look alike.
// Rows can be skipped while sockets close, so a missing one proves nothing.
Result<std::vector<ino_t>> abstract_sockets(std::string name);

}  // namespace sbx
