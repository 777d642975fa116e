#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"
#include "rules/connections.h"
#include "supervisor/network/socket_calls.h"

// With the network off and no network namespace, the command's UDP sockets are shut for writing. These calls give
// back what ordinary programs need of them, without opening one again.
namespace sbx {
namespace {

constexpr size_t largest_datagram = 0xffff;

void set_option(int socket, int level, int name, int value) { ::setsockopt(socket, level, name, &value, sizeof value); }

// Another socket on the same address, so that answers find the sender. It takes none of the sender's datagrams,
// since the kernel prefers a socket that is tied to the device.
Result<Fd> twin_of(const Socket& sender) {
  Result<IpAddress> local = IpAddress::bound_to(sender.copy.get());
  if (local && local->port == 0) {
    std::ignore = bind_to(sender, local->raw(sender.family));
    local = IpAddress::bound_to(sender.copy.get());
  }
  if (!local) return local.error();
  Socket twin{Fd(::socket(sender.family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0))};
  if (!twin.copy) return Errno::last();
  if (sender.family == AF_INET6) {
    set_option(twin.copy.get(), IPPROTO_IPV6, IPV6_V6ONLY, socket_option(sender.copy.get(), IPV6_V6ONLY, IPPROTO_IPV6));
  }
  const int reuses = socket_option(sender.copy.get(), SO_REUSEADDR);
  for (const int socket : {twin.copy.get(), sender.copy.get()}) set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  const Status bound = bind_to(twin, local->raw(sender.family));
  set_option(sender.copy.get(), SOL_SOCKET, SO_REUSEADDR, reuses);
  if (!bound) return bound.error();
  return std::move(twin.copy);
}

Reply deliver(Call& call, Sandbox& sandbox, const Socket& sender, const IpAddress& destination) {
  if (sender.family == AF_INET && !destination.is_v4()) return Errno{EAFNOSUPPORT};
  if (call.argument(2) > largest_datagram) return Errno{EMSGSIZE};
  const Result<std::string> data = call.bytes(call.argument(1), call.argument(2));
  if (!data) return data.error();
  Result<std::vector<Listener>> receivers = sandbox.listeners.on_udp_port(destination.port);
  if (!receivers) return receivers.error();
  std::erase_if(*receivers, [&](const Listener& receiver) { return !receiver.address.takes(destination); });
  if (!std::ranges::all_of(*receivers, [&](const Listener& receiver) { return is_own(sandbox, receiver); })) {
    return Refusal(describe("send", destination.text(), decide_remote(sandbox.policy.network)), EPERM);
  }
  const Result<Fd> twin = twin_of(sender);
  if (!twin) return twin.error();
  if (!sandbox.owned.has(socket_key(sender.inode))) claim(sandbox, sender);
  if (receivers->empty()) return Reply::returning(std::ssize(*data));
  const std::string address = destination.raw(sender.family);
  return Reply::returning(::sendto(twin->get(), data->data(), data->size(), 0,
                                   reinterpret_cast<const sockaddr*>(address.data()), address.size()));
}

}  // namespace

// Whatever is left to the kernel here, it would refuse by itself if it could leave the sandbox.
Reply send_datagram(Call& call, Sandbox& sandbox) {
  const NetworkPolicy& network = sandbox.policy.network;
  const size_t size = std::min<size_t>(static_cast<unsigned>(call.integer(5)), sizeof(sockaddr_in6));
  const Result<IpAddress> parsed = IpAddress::parse(call.bytes(call.argument(4), size).value_or({}));
  if (!parsed) return Reply::proceed(Because::kernel_enforces);
  const IpAddress destination = parsed->as_destination();
  if (destination.is_loopback() && sandbox.resources.work.own_network())
    return Reply::proceed(Because::kernel_enforces);
  const Result<Socket> socket = sandbox.sockets.find(call, call.integer(0));
  if (!socket || socket->type != SOCK_DGRAM || (socket->family != AF_INET && socket->family != AF_INET6)) {
    return Reply::proceed(Because::kernel_enforces);
  }
  if (!destination.is_loopback() || may_be_redirected(sandbox, destination))
    return refuse_remote(sandbox, "send", destination);
  const ConnectionVerdict verdict = decide_listening(network, destination.port);
  if (verdict.reach != Reach::allowed) {
    return Refusal(describe("send", destination.text(), verdict), EPERM);
  }
  const bool is_plain = (call.integer(3) & ~(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_CONFIRM)) == 0;
  return is_plain ? deliver(call, sandbox, *socket, destination) : Reply::proceed(Because::kernel_enforces);
}

// A real disconnect would untie the socket from loopback. But getaddrinfo aborts the program unless the local address
// is forgotten, so a socket whose address came only from its connect is exchanged for a new one.
Reply disconnect_datagrams(Call& call, Sandbox& sandbox, const Socket& socket) {
  if (sandbox.owned.has(socket_key(socket.inode))) return {};
  const Result<std::string> details =
      read_file(AT_FDCWD, process_path(call.thread(), "fdinfo/" + std::to_string(call.integer(0))), 1 << 16);
  const std::optional<int> flags = parse_number<int>(proc_field(details.value_or({}), "flags"), 8);
  if (!flags) return Errno{EBADF};
  const Fd fresh(::socket(socket.family, SOCK_DGRAM | SOCK_CLOEXEC | (*flags & O_NONBLOCK), 0));
  if (!fresh) return Errno::last();
  if (const Status tied = tie_to_loopback(fresh.get(), SOCK_DGRAM); !tied) return tied;
  if (const Status kept = sandbox.sockets.keep(fresh.get()); !kept) return kept;
  return call.replace(call.integer(0), fresh.get(), (*flags & O_CLOEXEC) != 0);
}

}  // namespace sbx
