#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"
#include "rules/connections.h"
#include "supervisor/network/datagram.h"
#include "supervisor/network/socket_calls.h"

// With the network off and no network namespace, the command's UDP sockets are shut for writing. These calls give
// back what ordinary programs need of them, without opening one again.
namespace sbx {
namespace {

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

// Empty if it is not connected.
std::string peer_of(const Socket& socket) {
  std::string peer(sizeof(sockaddr_in6), '\0');
  socklen_t size = peer.size();
  return ::getpeername(socket.copy.get(), reinterpret_cast<sockaddr*>(peer.data()), &size) == 0 ? peer : "";
}

Reply deliver(Sandbox& sandbox, const Socket& sender, const IpAddress& destination, Datagram& datagram) {
  if (sender.family == AF_INET && !destination.is_v4()) return Errno{EAFNOSUPPORT};
  Result<std::vector<Listener>> receivers = sandbox.listeners.on_udp_port(destination.port);
  if (!receivers) return receivers.error();
  std::erase_if(*receivers, [&](const Listener& receiver) { return !receiver.address.takes(destination); });
  if (!std::ranges::all_of(*receivers,
                           [&](const Listener& receiver) { return is_own(sandbox, receiver, sandbox.subtree()); })) {
    return Refusal(describe("send", destination.text(), decide_remote(sandbox.policy().network)), EPERM);
  }
  const Result<Fd> twin = twin_of(sender);
  if (!twin) return twin.error();
  if (!sandbox.owned.has(socket_key(sender.inode), sandbox.subtree())) claim(sandbox, sender);
  if (receivers->empty()) return Reply::returning(std::ssize(datagram.data));
  std::string address = destination.raw(sender.family);
  iovec piece{datagram.data.data(), datagram.data.size()};
  const msghdr message{.msg_name = address.data(),
                       .msg_namelen = static_cast<socklen_t>(address.size()),
                       .msg_iov = &piece,
                       .msg_iovlen = 1,
                       .msg_control = datagram.options.data(),
                       .msg_controllen = datagram.options.size()};
  return Reply::returning(::sendmsg(twin->get(), &message, 0));
}

// Whatever is left to the kernel here, it would refuse by itself if it could leave the sandbox.
Reply send_one(Sandbox& sandbox, const Socket& socket, Result<Datagram> datagram) {
  if (!datagram) return datagram.error();
  if (datagram->address.empty()) datagram->address = peer_of(socket);
  if (datagram->address.empty()) return Errno{EDESTADDRREQ};
  const Result<IpAddress> parsed = IpAddress::parse(datagram->address);
  if (!parsed) return Reply::proceed(Because::kernel_enforces);
  const IpAddress destination = parsed->as_destination();
  if (!destination.is_loopback() || may_be_redirected(sandbox, destination))
    return refuse_remote(sandbox, "send", destination);
  if (sandbox.work().own_network()) return Reply::proceed(Because::kernel_enforces);
  const Subtree::Verdict verdict = sandbox.subtree().decide_listening(destination.port);
  if (verdict.reach != Reach::allowed) return Refusal(describe("send", destination.text(), verdict), EPERM);
  const bool is_plain = (datagram->flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_CONFIRM)) == 0;
  return is_plain ? deliver(sandbox, socket, destination, *datagram) : Reply::proceed(Because::kernel_enforces);
}

// As in the kernel, it may send fewer than it is given, and only the first can make it fail.
Reply send_several(Call& call, Sandbox& sandbox, const Socket& socket) {
  constexpr unsigned most_at_once = 64;
  unsigned sent = 0;
  for (; sent < std::min<unsigned>(call.integer(2), most_at_once); ++sent) {
    const uint64_t header = call.argument(1) + sent * sizeof(mmsghdr);
    Reply one = send_one(sandbox, socket, read_message(call, header, call.integer(3)));
    const bool has_failed = one.kind != Reply::Kind::value || one.value < 0;
    if (has_failed && sent == 0) return one;
    const auto length = static_cast<unsigned>(one.value);
    if (has_failed || !call.write(header + offsetof(mmsghdr, msg_len), &length, sizeof length)) break;
  }
  return Reply::returning(sent);
}

}  // namespace

Reply send_datagram(Call& call, Sandbox& sandbox) {
  if (sandbox.policy().network.enabled) return Reply::proceed(Because::registers_decide);  // by a later grant
  const Result<Socket> socket = sandbox.sockets.find(call, call.integer(0));
  if (!socket || socket->type != SOCK_DGRAM || (socket->family != AF_INET && socket->family != AF_INET6)) {
    return Reply::proceed(Because::kernel_enforces);
  }
  return call.number() == SYS_sendmmsg ? send_several(call, sandbox, *socket)
                                       : send_one(sandbox, *socket, read_datagram(call));
}

// The kernel gives out the lowest free number. While one far below the range is free, no other thread is about to get
// the one that is chosen here.
Reply hand_over_datagram_socket(const Call& call, Fd socket, int flags) {
  const auto is_free = [&](int number) { return call.files().link_text(number).failed_with(ENOENT); };
  if (is_free(first_datagram_number - datagram_numbers)) {
    for (int number = first_datagram_number; number < first_datagram_number + datagram_numbers; ++number) {
      if (!is_free(number)) continue;
      if (call.replace(number, socket.get(), (flags & SOCK_CLOEXEC) != 0)) return Reply::returning(number);
      break;
    }
  }
  return Reply::handing_over(std::move(socket), flags);
}

// A real disconnect would untie the socket from loopback. But getaddrinfo aborts the program unless the local address
// is forgotten, so a socket whose address came only from its connect is exchanged for a new one.
Reply disconnect_datagrams(Call& call, Sandbox& sandbox, const Socket& socket) {
  if (sandbox.owned.has(socket_key(socket.inode), sandbox.subtree())) return {};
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
