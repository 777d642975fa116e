#include "supervisor/network/socket_calls.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace sbx {
namespace {

constexpr int type_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

bool is_ip(int family) { return family == AF_INET || family == AF_INET6; }

Status permit_kind(const Sandbox& sandbox, int family, int type, int protocol) {
  const NetworkPolicy& network = sandbox.policy().network;
  if (is_ip(family)) {
    const bool is_tcp = type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP);
    const bool is_udp = type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP);
    if (type == SOCK_PACKET || type == SOCK_RAW) return Errno{EPERM};
    return network.enabled || is_tcp || is_udp ? Status(Done{}) : Errno{EPROTONOSUPPORT};
  }
  if (family == AF_UNIX) {
    // A datagram carries its own address, in a call that is never trapped.
    const bool has_one_peer = type == SOCK_STREAM || type == SOCK_SEQPACKET;
    return has_one_peer || sandbox.work().landlock_guards_unix() ? Status(Done{}) : Errno{EACCES};
  }
  // With these, a process that has no capability can talk to the kernel only.
  const bool is_kernel_netlink = protocol == NETLINK_ROUTE || protocol == NETLINK_SOCK_DIAG;
  return family == AF_NETLINK && network.netlink && is_kernel_netlink ? Status(Done{}) : Errno{EAFNOSUPPORT};
}

Result<std::string> read_address(Call& call) {
  if (static_cast<unsigned>(call.integer(2)) > sizeof(sockaddr_storage)) return Errno{EINVAL};
  return call.bytes(call.argument(1), call.integer(2));
}

Status try_connect(int socket, const std::string& address) {
  return status_of(::connect(socket, reinterpret_cast<const sockaddr*>(address.data()), address.size()));
}

}  // namespace

std::string socket_key(ino_t inode) { return "socket-" + std::to_string(inode); }

void claim(Sandbox& sandbox, const Socket& socket) {
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  ::getsockopt(socket.copy.get(), SOL_SOCKET, SO_COOKIE, &cookie, &size);
  sandbox.owned.add("cookie-" + std::to_string(cookie), sandbox.subtree());
  sandbox.owned.add(socket_key(socket.inode), sandbox.subtree());
}

bool is_own(Sandbox& sandbox, const Listener& listener, const Subtree& owner) {
  return sandbox.owned.has(
      listener.cookie != 0 ? "cookie-" + std::to_string(listener.cookie) : socket_key(listener.inode), owner);
}

Status bind_to(const Socket& socket, const std::string& address) {
  return status_of(::bind(socket.copy.get(), reinterpret_cast<const sockaddr*>(address.data()), address.size()));
}

Reply connect_to(Socket& socket, const std::string& address, Fd held) {
  const int copy = socket.copy.get();
  const int flags = ::fcntl(copy, F_GETFL);
  if ((flags & O_NONBLOCK) != 0) return try_connect(copy, address);
  // On loopback the connection is nearly always there at once, which saves a thread.
  ::fcntl(copy, F_SETFL, flags | O_NONBLOCK);
  Status connected = try_connect(copy, address);
  pollfd settled{copy, POLLOUT, 0};
  if (connected.failed_with(EINPROGRESS) && ::poll(&settled, 1, 0) > 0) connected = try_connect(copy, address);
  ::fcntl(copy, F_SETFL, flags);
  if (!connected.failed_with(EINPROGRESS) && !connected.failed_with(EALREADY) && !connected.failed_with(EAGAIN)) {
    return connected;
  }
  const auto open = std::make_shared<std::pair<Fd, Fd>>(std::move(socket.copy), std::move(held));
  return Reply::later([open, address]() -> Reply {
    const Status finished = try_connect(open->first.get(), address);
    *open = {};
    return finished.failed_with(EALREADY) ? Errno{EINPROGRESS} : finished;  // the socket's send timeout has passed
  });
}

Reply make_socket(Call& call, Sandbox& sandbox) {
  const int family = call.integer(0);
  const int type = call.integer(1) & ~type_flags;
  if (const Status permitted = permit_kind(sandbox, family, type, call.integer(2)); !permitted) return permitted;
  // A tie cannot be undone. A stream can do without, since each connect and listen is decided here.
  const bool may_be_approved =
      type == SOCK_STREAM && sandbox.policy().approval.ask == Ask::live && !sandbox.subtree().is_nested();
  const bool needs_tying =
      is_ip(family) && !may_be_approved && !sandbox.policy().network.enabled && !sandbox.work().own_network();
  if (!needs_tying && sandbox.sockets.can_borrow()) return Reply::proceed(Because::registers_decide);

  Fd socket(::socket(family, call.integer(1) | SOCK_CLOEXEC, call.integer(2)));
  if (!socket) return Errno::last();
  if (const Status tied = needs_tying ? tie_to_loopback(socket.get(), type) : Done{}; !tied) return tied;
  if (const Status kept = sandbox.sockets.keep(socket.get()); !kept) return kept;
  if (needs_tying && type == SOCK_DGRAM) return hand_over_datagram_socket(call, std::move(socket), call.integer(1));
  return Reply::handing_over(std::move(socket), call.integer(1));
}

Reply make_socket_pair(Call& call, Sandbox& sandbox) {
  if (call.integer(0) != AF_UNIX) return Errno{EOPNOTSUPP};
  if (sandbox.work().landlock_guards_unix()) return Reply::proceed(Because::registers_decide);
  // SEQPACKET keeps the bounds of messages as a datagram pair does, and ignores addresses.
  const int flags = call.integer(1) & type_flags;
  if (!call.has_free_descriptors(2)) return Errno{EMFILE};  // the first could not be taken back
  std::array<int, 2> ends{};
  if (const Status writable = call.write(call.argument(3), ends.data(), sizeof ends); !writable) return writable;
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, call.integer(2), ends.data()) < 0) {
    return Errno::last();
  }
  const std::array<Fd, 2> own{Fd(ends[0]), Fd(ends[1])};
  for (int& end : ends) {
    const Result<int> number = call.inject(end, (flags & SOCK_CLOEXEC) != 0);
    if (!number) return number.error();
    end = *number;
  }
  return call.write(call.argument(3), ends.data(), sizeof ends);
}

Reply bind_socket(Call& call, Sandbox& sandbox) {
  Result<Socket> socket = sandbox.sockets.find(call, call.integer(0));
  if (!socket) return socket.error();
  const Result<std::string> address = read_address(call);
  if (!address) return address.error();
  if (!socket->copy) return Errno{EINVAL};  // it is connected or listening
  const auto attempt = [&]() -> Reply {
    if (is_ip(socket->family)) return bind_ip(sandbox, *socket, *address);
    if (socket->family == AF_UNIX) return bind_unix(call, sandbox, *socket, *address);
    return socket->family == AF_NETLINK ? bind_to(*socket, *address) : Errno{EACCES};
  };
  Reply bound = attempt();
  // A copy of a socket that the command has closed may be all that holds the address.
  if (bound.value == -EADDRINUSE && sandbox.sockets.sweep()) return attempt();
  return bound;
}

Reply listen_on_socket(Call& call, Sandbox& sandbox) {
  const Result<Socket> socket = sandbox.sockets.find(call, call.integer(0));
  if (!socket) return socket.error();
  if (!socket->copy) return sandbox.owned.has(socket_key(socket->inode), sandbox.subtree()) ? Reply() : Errno{EINVAL};
  if (!is_ip(socket->family) && socket->family != AF_UNIX) return Errno{EOPNOTSUPP};
  Reply permitted = is_ip(socket->family) ? permit_listening(sandbox, *socket) : Reply();
  if (permitted.value < 0) return permitted;
  if (::listen(socket->copy.get(), call.integer(1)) < 0) return Errno::last();
  claim(sandbox, *socket);
  if (is_ip(socket->family) && sandbox.agent.is_agent(sandbox.subtree())) {
    sandbox.agent.listens_on(IpAddress::bound_to(socket->copy.get()).value_or({}).port);
  }
  sandbox.sockets.drop(*socket);
  return {};
}

Reply connect_socket(Call& call, Sandbox& sandbox) {
  Result<Socket> socket = sandbox.sockets.find(call, call.integer(0));
  if (!socket) return socket.error();
  const Result<std::string> address = read_address(call);
  if (!address) return address.error();
  if (!socket->copy) return Errno{EISCONN};
  Reply reply = is_ip(socket->family)          ? connect_ip(call, sandbox, *socket, *address)
                : socket->family == AF_UNIX    ? connect_unix(call, sandbox, *socket, *address)
                : socket->family == AF_NETLINK ? connect_to(*socket, *address)
                                               : Errno{EACCES};
  reply.is_final = socket->type == SOCK_DGRAM && is_ip(socket->family);  // it is tied to loopback
  if (socket->type == SOCK_DGRAM) return reply;
  const bool is_under_way = reply.value == -EINPROGRESS || reply.kind == Reply::Kind::later;
  if (is_under_way && is_ip(socket->family)) {
    sandbox.sockets.drop_once_connected(socket->inode);
  } else if (reply.value == 0) {
    sandbox.sockets.drop(*socket);
  }
  return reply;
}

}  // namespace sbx
