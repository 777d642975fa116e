#include "base/channel.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/failure.h"

namespace sbx {
namespace {

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(sizeof(int) * Channel::most_descriptors)> bytes{};
};

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Channel(Fd(ends[0])), Channel(Fd(ends[1]))};
}

bool Channel::send_packet(uint8_t kind, std::string_view body, const std::vector<int>& descriptors) const {
  if (body.size() > largest_body || descriptors.size() > most_descriptors) return false;
  std::array<iovec, 2> parts{{{&kind, 1}, {const_cast<char*>(body.data()), body.size()}}};  // NOLINT(*-const-cast)
  ControlBuffer control;
  msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  if (const size_t size = descriptors.size() * sizeof(int); size > 0) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(size);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  }
  return TEMP_FAILURE_RETRY(::sendmsg(get(), &header, MSG_NOSIGNAL)) > 0;
}

std::optional<Message> Channel::receive() const {
  Message message;
  std::array<char, largest_body> body;  // NOLINT(*-member-init): only the pages that are filled get touched
  std::array<iovec, 2> parts{{{&message.kind, 1}, {body.data(), body.size()}}};
  ControlBuffer control;
  msghdr header{.msg_iov = parts.data(),
                .msg_iovlen = parts.size(),
                .msg_control = control.bytes.data(),
                .msg_controllen = control.bytes.size()};
  ssize_t length = 0;
  // ECONNRESET only says that the other end left with something unread. Its last messages are still queued.
  do {
    length = ::recvmsg(get(), &header, MSG_CMSG_CLOEXEC);
  } while (length < 0 && (errno == EINTR || errno == ECONNRESET));
  if (length < 0) return std::nullopt;
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t offset = 0; CMSG_LEN(offset) < part->cmsg_len; offset += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(part) + offset, sizeof number);
      message.descriptors.emplace_back(number);
    }
  }
  if (length == 0 || (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) return std::nullopt;
  message.body.assign(body.data(), length - 1);
  return message;
}

}  // namespace sbx
