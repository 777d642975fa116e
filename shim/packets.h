#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/channel_numbers.h"

// A Channel's packets, for code that may allocate nothing.
namespace sbx::shim {

struct Packet {
  uint8_t kind = 0;
  int descriptor = -1;
};

struct alignas(cmsghdr) Rights {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

// Clear of the standard streams, which may be closed, and of the numbers that sbx is to find its channels at.
inline int moved_up(int descriptor) {
  if (descriptor < 0 || descriptor > command_channel) return descriptor;
  const int moved = ::fcntl(descriptor, F_DUPFD_CLOEXEC, command_channel + 1);
  ::close(descriptor);
  return moved;
}

inline bool make_pair(std::array<int, 2>& ends) {
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0) return false;
  ends = {moved_up(ends[0]), moved_up(ends[1])};
  return ends[0] >= 0 && ends[1] >= 0;
}

inline bool send(int channel, std::span<iovec> parts, int descriptor = -1) {
  Rights rights;
  msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  if (descriptor >= 0) {
    header.msg_control = rights.bytes.data();
    header.msg_controllen = rights.bytes.size();
    const cmsghdr head{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(rights.bytes.data(), &head, sizeof head);
    std::memcpy(&rights.bytes[CMSG_LEN(0)], &descriptor, sizeof descriptor);
  }
  return ::sendmsg(channel, &header, MSG_NOSIGNAL) > 0;
}

// With no descriptor if the other end is gone.
inline Packet receive(int channel) {
  Packet packet;
  Rights rights;
  iovec kind{&packet.kind, 1};
  msghdr header{
      .msg_iov = &kind, .msg_iovlen = 1, .msg_control = rights.bytes.data(), .msg_controllen = rights.bytes.size()};
  if (TEMP_FAILURE_RETRY(::recvmsg(channel, &header, MSG_CMSG_CLOEXEC)) > 0 && CMSG_FIRSTHDR(&header) != nullptr) {
    std::memcpy(&packet.descriptor, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof packet.descriptor);
  }
  return packet;
}

inline bool receive_byte(int channel) {
  uint8_t byte = 0;
  errno = EPIPE;
  return TEMP_FAILURE_RETRY(::read(channel, &byte, 1)) == 1;
}

}  // namespace sbx::shim
