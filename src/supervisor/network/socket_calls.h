#pragma once

#include <string>

#include "supervisor/handlers.h"

// The supervisor binds and connects its own copy of the socket to its own copy of the address.
namespace sbx {

constexpr uint16_t dns_port = 53;

Status bind_to(const Socket& socket, const std::string& address);

// Never blocks the caller of this function. `held` stays open until the connection is made.
Reply connect_to(Socket& socket, const std::string& address, Fd held = {});

std::string socket_key(ino_t inode);
void claim(Sandbox& sandbox, const Socket& socket);
bool is_own(Sandbox& sandbox, const Listener& listener, const Subtree& owner);
bool may_be_redirected(const Sandbox& sandbox, const IpAddress& destination);
Refusal refuse_remote(const Sandbox& sandbox, std::string operation, const IpAddress& destination);

Status tie_to_loopback(int socket, int type);
Reply bind_ip(Sandbox& sandbox, Socket& socket, const std::string& address);
Reply permit_listening(Sandbox& sandbox, const Socket& socket);
Reply connect_ip(Call& call, Sandbox& sandbox, Socket& socket, const std::string& address);
Reply hand_over_datagram_socket(const Call& call, Fd socket, int flags);
Reply disconnect_datagrams(Call& call, Sandbox& sandbox, const Socket& socket);

Reply bind_unix(Call& call, Sandbox& sandbox, Socket& socket, const std::string& address);
Reply connect_unix(Call& call, Sandbox& sandbox, Socket& socket, const std::string& address);

}  // namespace sbx
