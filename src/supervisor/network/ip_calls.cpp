#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "protocol/supervisor.h"
#include "rules/connections.h"
#include "supervisor/network/socket_calls.h"

namespace sbx {
namespace {

constexpr int loopback_index = 1;  // in every network namespace

bool disconnects(const std::string& address) { return address.starts_with(std::string(sizeof(sa_family_t), '\0')); }

std::vector<Listener> listeners_for(const Result<std::vector<Listener>>& on_port, const IpAddress& destination) {
  std::vector<Listener> found = on_port.value_or({});
  std::erase_if(found, [&](const Listener& listener) { return !listener.address.takes(destination); });
  return found;
}

bool may_be_the_agents(const Sandbox& sandbox, uint16_t port) {
  return !sandbox.subtree().is_root() && sandbox.agent.has_listened_on(port);
}

bool are_own(Sandbox& sandbox, const std::vector<Listener>& listeners, const Subtree& owner) {
  return std::ranges::all_of(listeners, [&](const Listener& listener) {
    return (owner.work().own_network() && !may_be_the_agents(sandbox, listener.address.port)) ||
           is_own(sandbox, listener, owner);
  });
}

Subtree::Verdict judge_loopback(const Sandbox& sandbox, uint16_t port) {
  Subtree::Verdict verdict = sandbox.subtree().decide_loopback(port);
  if (verdict.reach != Reach::allowed || !may_be_the_agents(sandbox, port)) return verdict;
  return {{Reach::own_only, "the agent itself listens there"}, sandbox.subtree().levels().front()};
}

std::string takes_v4_key(ino_t inode) { return "takes-v4-" + std::to_string(inode); }

// The kernel's list can skip a row, so it is not enough that it shows no stranger: one of these must be in the way.
bool one_surely_takes(Sandbox& sandbox, const std::vector<Listener>& listeners, const IpAddress& destination,
                      const Subtree& owner) {
  return std::ranges::any_of(listeners, [&](const Listener& listener) {
    return owner.work().own_network() || listener.address.is_v4() == destination.is_v4() ||
           sandbox.owned.has(takes_v4_key(listener.inode), owner);
  });
}

// Sharing an address with a socket outside would take what is meant for it. The options that allow sharing are not
// looked at, since another thread could set them afterwards.
Status check_unshared(Sandbox& sandbox, Result<std::vector<Listener>> others, const IpAddress& local) {
  if (!others) return others.error();
  std::erase_if(*others,
                [&](const Listener& other) { return !other.address.takes(local) && !local.takes(other.address); });
  return are_own(sandbox, *others, sandbox.subtree()) ? Status(Done{}) : Errno{EADDRINUSE};
}

// The proxy has no listener that another process could find. Each connection gets one of its own, for a moment.
Reply connect_to_proxy(Sandbox& sandbox, Socket& socket, const IpAddress& destination, const Subtree& level) {
  if (socket.family == AF_INET && !destination.is_v4()) return Errno{EAFNOSUPPORT};
  const int family = destination.is_v4() ? AF_INET : AF_INET6;
  const Socket door{Fd(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0))};
  // On loopback the pacing of a default such as BBR only costs time, and it cannot be undone once it has begun.
  constexpr std::string_view unpaced = "reno";
  ::setsockopt(door.copy.get(), IPPROTO_TCP, TCP_CONGESTION, unpaced.data(), unpaced.size());
  if (const Status bound = bind_to(door, IpAddress{destination.bytes}.raw(family)); !bound) return bound;
  const Result<IpAddress> address = IpAddress::bound_to(door.copy.get());
  if (!address || ::listen(door.copy.get(), SOMAXCONN) < 0) return Errno::last();

  const Result<Fd> caller = Fd(::dup(socket.copy.get()));
  const bool asks_for_outcome = is_connected(socket.copy.get());  // of an earlier call that did not block
  Reply connected = connect_to(socket, address->raw(socket.family));
  if (asks_for_outcome || (connected.value != 0 && connected.value != -EINPROGRESS)) return connected;
  const Result<IpAddress> expected = IpAddress::bound_to(caller->get());
  pollfd arrival{door.copy.get(), POLLIN, 0};
  while (expected && ::poll(&arrival, 1, 1000) > 0) {
    std::string peer(sizeof(sockaddr_storage), '\0');
    socklen_t size = peer.size();
    const Fd connection(::accept4(door.copy.get(), reinterpret_cast<sockaddr*>(peer.data()), &size, SOCK_CLOEXEC));
    if (!connection) break;
    if (IpAddress::parse(peer).value_or({}) != *expected) continue;
    const ProxyDial dial{destination.port, sandbox.agent.is_agent(level)};
    (level.is_nested() ? level.owner() : sandbox.monitor)
        .send(ToMonitor::proxy_connection, wire::encode(dial), {connection.get()});
    return connected.kind == Reply::Kind::later ? Reply() : std::move(connected);
  }
  return Errno{ECONNREFUSED};
}

Reply connect_on_loopback(Sandbox& sandbox, Socket& socket, const IpAddress& destination) {
  const Subtree::Verdict verdict = judge_loopback(sandbox, destination.port);
  if (verdict.reach == Reach::proxied) return connect_to_proxy(sandbox, socket, destination, *verdict.level);
  if (socket.family == AF_INET && !destination.is_v4()) return Errno{EAFNOSUPPORT};
  // The wildcard is spelled out, since the kernel would take it for the address that the socket is bound to.
  const std::string address = destination.raw(socket.family);
  if (verdict.reach == Reach::allowed) return connect_to(socket, address);

  if (may_be_redirected(sandbox, destination)) return refuse_remote(sandbox, "connect", destination);
  const auto listeners = listeners_for(sandbox.listeners.on_tcp_port(destination.port), destination);
  if (verdict.reach == Reach::own_only && one_surely_takes(sandbox, listeners, destination, *verdict.level) &&
      are_own(sandbox, listeners, *verdict.level)) {
    return connect_to(socket, address);
  }
  // Some programs call connect again to learn the outcome, and the server may have stopped listening by then.
  if (is_connected(socket.copy.get())) return Errno{EISCONN};
  // The command sees what it would in a network namespace. There is a denial only if something was there to reach.
  const bool host_listens =
      sandbox.resources.work.own_network()
          ? !listeners_for(sandbox.host_listeners.on_tcp_port(destination.port), destination).empty()
          : !listeners.empty();
  const bool is_proxy_outside =
      sandbox.subtree().levels().front()->decide_loopback(destination.port).reach == Reach::proxied;
  if (!host_listens && !is_proxy_outside && listeners.empty()) return Errno{ECONNREFUSED};
  return Refusal(describe("connect", destination.text(), verdict), ECONNREFUSED);
}

}  // namespace

// Neither step can be undone without a capability, or a disconnect, which the supervisor does not perform.
Status tie_to_loopback(int socket, int type) {
  if (socket_option(socket, SO_BINDTOIFINDEX) != loopback_index &&
      ::setsockopt(socket, SOL_SOCKET, SO_BINDTOIFINDEX, &loopback_index, sizeof loopback_index) < 0) {
    return Errno::last();
  }
  // With no peer the call says ENOTCONN, and takes effect all the same.
  if (type == SOCK_DGRAM && ::shutdown(socket, SHUT_WR) < 0 && errno != ENOTCONN) return Errno::last();
  return Done{};
}

Reply bind_ip(Sandbox& sandbox, Socket& socket, const std::string& address) {
  const NetworkPolicy& network = sandbox.policy().network;
  if (network.enabled) return bind_to(socket, address);
  const Result<IpAddress> local = IpAddress::parse(address);
  if (!local) return local.error();
  if (!local->is_loopback() && !local->is_wildcard()) {
    return Refusal(describe("listen", local->text(), decide_remote(network)), EADDRNOTAVAIL);
  }
  if (socket.type == SOCK_DGRAM && local->port != 0 && !sandbox.work().own_network()) {
    if (const Status free = check_unshared(sandbox, sandbox.listeners.on_udp_port(local->port), *local); !free)
      return free;
  }
  const Status bound = bind_to(socket, address);
  if (bound && socket.type == SOCK_DGRAM) claim(sandbox, socket);
  return bound;
}

Reply permit_listening(Sandbox& sandbox, const Socket& socket) {
  const NetworkPolicy& network = sandbox.policy().network;
  if (network.enabled) return {};
  const Result<IpAddress> local = IpAddress::bound_to(socket.copy.get());
  if (!local) return local.error();
  const Subtree::Verdict verdict = sandbox.subtree().decide_listening(local->port);
  if (verdict.reach != Reach::allowed) {
    return Refusal(describe("listen", local->text(), verdict), EACCES);
  }
  if (sandbox.work().own_network()) return {};
  if (local->port != 0) {
    if (const Status free = check_unshared(sandbox, sandbox.listeners.on_tcp_port(local->port), *local); !free)
      return free;
  }
  if (socket.family == AF_INET6 && socket_option(socket.copy.get(), IPV6_V6ONLY, IPPROTO_IPV6) == 0) {
    sandbox.owned.add(takes_v4_key(socket.inode), sandbox.subtree());
  }
  return tie_to_loopback(socket.copy.get(), SOCK_STREAM);  // it may have come from outside
}

// Docker redirects this port of a loopback address to its own resolver, whoever listens on it.
bool may_be_redirected(const Sandbox& sandbox, const IpAddress& destination) {
  return destination.port == dns_port && !sandbox.work().own_network();
}

Refusal refuse_remote(const Sandbox& sandbox, std::string operation, const IpAddress& destination) {
  if (destination.port == dns_port) {
    return Refusal(describe_name_lookup(sandbox.policy().network), ENETUNREACH);
  }
  const ConnectionVerdict verdict = decide_remote(sandbox.policy().network);
  return Refusal(describe(std::move(operation), destination.text(), verdict), ENETUNREACH);
}

Reply connect_ip(Call& call, Sandbox& sandbox, Socket& socket, const std::string& address) {
  const NetworkPolicy& network = sandbox.policy().network;
  const bool is_stream = socket.type == SOCK_STREAM;
  const bool is_tied = !network.enabled && !sandbox.work().own_network();
  if (disconnects(address))
    return is_tied && !is_stream ? disconnect_datagrams(call, sandbox, socket) : connect_to(socket, address);
  const Result<IpAddress> parsed = IpAddress::parse(address);
  if (!parsed) return parsed.error();
  const IpAddress destination = parsed->as_destination();
  if (network.enabled) {
    const bool is_plain =
        !is_stream || !destination.is_loopback() || judge_loopback(sandbox, destination.port).reach == Reach::allowed;
    return is_plain ? connect_to(socket, address) : connect_on_loopback(sandbox, socket, destination);
  }
  if (!destination.is_loopback() || (destination.port == dns_port && !is_stream)) {
    return refuse_remote(sandbox, "connect", destination);
  }
  if (is_stream) return connect_on_loopback(sandbox, socket, destination);
  if (const Status tied = is_tied ? tie_to_loopback(socket.copy.get(), socket.type) : Done{}; !tied) return tied;
  return connect_to(socket, address);
}

}  // namespace sbx
