#include "supervisor/network/datagram.h"

#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace sbx {
namespace {

Result<std::string> read_part(Call& call, const void* start, size_t size, size_t largest = 0xffff) {
  if (size > largest) return Errno{EMSGSIZE};
  return size == 0 ? std::string() : call.bytes(reinterpret_cast<uint64_t>(start), size);
}

Result<std::string> gathered(Call& call, const void* pieces, size_t count) {
  if (count > UIO_MAXIOV) return Errno{EMSGSIZE};
  std::string data;
  for (size_t index = 0; index < count; ++index) {
    const Result<iovec> piece = call.object<iovec>(reinterpret_cast<uint64_t>(pieces) + index * sizeof(iovec));
    const Result<std::string> part =
        piece ? read_part(call, piece->iov_base, piece->iov_len, 0xffff - data.size()) : piece.error();
    if (!part) return part.error();
    data += *part;
  }
  return data;
}

// Others, such as IP_PKTINFO and IP_RETOPTS, can name another interface or route.
Result<std::string> harmless_options(std::string_view control) {
  constexpr auto harmless = std::to_array<std::pair<int, int>>(
      {{SOL_IP, IP_TOS}, {SOL_IP, IP_TTL}, {SOL_IPV6, IPV6_TCLASS}, {SOL_IPV6, IPV6_HOPLIMIT}, {SOL_UDP, UDP_SEGMENT}});
  std::string kept;
  for (cmsghdr header{}; control.size() >= sizeof header;) {
    std::memcpy(&header, control.data(), sizeof header);
    if (header.cmsg_len < sizeof header || header.cmsg_len > control.size()) return Errno{EINVAL};
    const std::string_view option = control.substr(0, CMSG_ALIGN(header.cmsg_len));
    if (contains(harmless, std::pair(header.cmsg_level, header.cmsg_type))) kept += option;
    control.remove_prefix(option.size());
  }
  return kept;
}

Result<Datagram> assembled(Call& call, const msghdr& header, Result<std::string> data, int flags) {
  const size_t address_size =
      header.msg_name == nullptr ? 0 : std::min<size_t>(header.msg_namelen, sizeof(sockaddr_in6));
  Result<std::string> address = read_part(call, header.msg_name, address_size);
  Result<std::string> options = read_part(call, header.msg_control, header.msg_controllen);
  if (options) options = harmless_options(*options);
  for (const Result<std::string>* part : {&address, &data, &options}) {
    if (!*part) return part->error();
  }
  return Datagram{std::move(*address), std::move(*data), std::move(*options), flags};
}

}  // namespace

Result<Datagram> read_message(Call& call, uint64_t header, int flags) {
  const Result<msghdr> copy = call.object<msghdr>(header);
  if (!copy) return copy.error();
  return assembled(call, *copy, gathered(call, copy->msg_iov, copy->msg_iovlen), flags);
}

Result<Datagram> read_datagram(Call& call) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): another process's address
  const auto pointer = [&](size_t index) { return reinterpret_cast<void*>(call.argument(index)); };
  switch (call.number()) {
    case SYS_sendmsg: return read_message(call, call.argument(1), call.integer(2));
    case SYS_writev: return assembled(call, {}, gathered(call, pointer(1), call.argument(2)), 0);
    case SYS_write: return assembled(call, {}, read_part(call, pointer(1), call.argument(2)), 0);
    default: break;
  }
  const msghdr header{.msg_name = pointer(4), .msg_namelen = static_cast<socklen_t>(call.integer(5))};
  return assembled(call, header, read_part(call, pointer(1), call.argument(2)), call.integer(3));
}

}  // namespace sbx
