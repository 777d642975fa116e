#pragma once

#include <sys/epoll.h>
#include <sys/socket.h>

#include <map>
#include <optional>
#include <variant>

#include "supervisor/call.h"
#include "supervisor/network/descriptor_store.h"

namespace sbx {

struct Socket {
  Fd copy;
  ino_t inode = 0;
  int family = 0;
  int type = 0;
};

int socket_option(int socket, int name, int level = SOL_SOCKET);
bool is_connected(int socket);

// The supervisor's way to the command's sockets. Where pidfd_getfd is refused, as in Docker, it makes each socket
// itself and keeps a copy for as long as one may be needed.
class SocketCopies {
 public:
  bool can_borrow();

  Status keep(int socket);
  [[nodiscard]] bool holds_any() const { return !copies_.empty(); }
  // `copy` is empty for a socket whose copy has been dropped, or was never held.
  Result<Socket> find(const Call& call, int descriptor);
  // A copy that outlived the command's descriptor would keep the connection open.
  void drop(const Socket& socket) { take(socket.inode); }
  // Until then the command may call connect again, to learn the outcome or to retry.
  void drop_once_connected(ino_t inode);
  // Readable when drop_connected() has work. That drops one copy at a time.
  [[nodiscard]] int arrivals() const { return connecting_.get(); }
  void drop_connected();

  // Drops the copies that no process in the sandbox has open. True if there were any.
  bool sweep();

 private:
  [[nodiscard]] Result<Fd> copy_of(ino_t inode) const;
  Fd take(ino_t inode);

  std::optional<bool> can_borrow_;
  std::map<ino_t, std::variant<Fd, DescriptorStore::Slot>> copies_;
  DescriptorStore store_;  // for the copies past a share of the descriptor limit
  Fd connecting_{::epoll_create1(EPOLL_CLOEXEC)};
  size_t next_sweep_ = 64;
};

}  // namespace sbx
