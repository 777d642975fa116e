#include "supervisor/network/listeners.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/text.h"

namespace sbx {
namespace {

constexpr size_t largest_table = 64 << 20;

// Slow, since the kernel walks every connection, but there even where socket diagnostics are not.
Status read_proc_table(int family, int protocol, uint16_t port, std::vector<Listener>& found) {
  const std::string path = protocol == IPPROTO_TCP ? "/proc/net/tcp" : "/proc/net/udp";
  const Result<std::string> table = read_file(AT_FDCWD, family == AF_INET ? path : path + '6', largest_table);
  if (!table) return family == AF_INET6 && table.failed_with(ENOENT) ? Status(Done{}) : table.error();
  for (const std::string_view line : split(*table, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10 || (protocol == IPPROTO_TCP && parse_number<int>(fields[3], 16) != TCP_LISTEN)) continue;
    const std::vector<std::string_view> local = split(fields[1], ':');
    if (parse_number<uint16_t>(local.back(), 16) != port) continue;
    std::array<uint32_t, 4> words{};
    for (size_t index = 0; index < words.size() && index * 8 < local.front().size(); ++index) {
      words.at(index) = parse_number<uint32_t>(local.front().substr(index * 8, 8), 16).value_or(0);
    }
    found.push_back({IpAddress::of(family, words.data(), port), parse_number<ino_t>(fields[9]).value_or(0)});
  }
  return Done{};
}

}  // namespace

Fd Listeners::open_socket() { return Fd(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)); }

Status Listeners::ask_kernel(int family, int protocol, uint16_t port, std::vector<Listener>& found) {
  if (!socket_) socket_ = open_socket();
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 query;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
            {.sdiag_family = static_cast<uint8_t>(family),
             .sdiag_protocol = static_cast<uint8_t>(protocol),
             .idiag_states = protocol == IPPROTO_TCP ? 1U << TCP_LISTEN : ~0U,
             .id = {.idiag_sport = htons(port)}}};
  if (::send(socket_.get(), &request, sizeof request, 0) < 0) return Errno::last();
  std::array<char, 8192> buffer;  // NOLINT(*-member-init): filled by the call
  while (true) {
    const ssize_t length = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (length <= 0) return Errno{EIO};
    nlmsghdr header{};
    for (ssize_t offset = 0; offset < length; offset += NLMSG_ALIGN(header.nlmsg_len)) {
      std::memcpy(&header, &buffer.at(offset), sizeof header);
      const char* body = &buffer.at(offset + NLMSG_HDRLEN);
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
        int error = 0;
        std::memcpy(&error, body, sizeof error);
        return header.nlmsg_type == NLMSG_DONE && error == 0 ? Status(Done{}) : Errno{EIO};
      }
      inet_diag_msg present{};
      std::memcpy(&present, body, sizeof present);
      found.push_back({IpAddress::of(family, &present.id.idiag_src, ntohs(present.id.idiag_sport)), present.idiag_inode,
                       uint64_t{present.id.idiag_cookie[1]} << 32U | present.id.idiag_cookie[0]});
    }
  }
}

Result<std::vector<Listener>> Listeners::on_port(int protocol, uint16_t port) {
  std::vector<Listener> found;
  for (const int family : {AF_INET, AF_INET6}) {
    if (ask_kernel(family, protocol, port, found)) continue;
    if (const Status listed = read_proc_table(family, protocol, port, found); !listed) return listed.error();
  }
  return found;
}

Result<std::vector<ino_t>> abstract_sockets(std::string name) {
  const Result<std::string> table = read_file(AT_FDCWD, "/proc/net/unix", largest_table);
  if (!table) return table.error();
  std::ranges::replace(name, '\0', '@');
  const std::string ending = ' ' + name + '\n';
  std::vector<ino_t> inodes;
  for (size_t end = table->find(ending); end != std::string::npos; end = table->find(ending, end + 1)) {
    const std::string_view before = std::string_view(*table).substr(0, end);
    const std::vector<std::string_view> fields = split(before.substr(before.rfind('\n') + 1), ' ');
    // An accepted connection shows its listener's name too.
    if (fields.size() == 7 && fields[5] == "03" && fields[4] != "0002" && fields[3] == "00000000") continue;
    inodes.push_back(fields.empty() ? 0 : parse_number<ino_t>(fields.back()).value_or(0));
  }
  return inodes;
}

}  // namespace sbx
