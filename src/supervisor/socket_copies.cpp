#include "supervisor/socket_copies.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <set>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

namespace sbx {
namespace {

Result<Fd> borrow(pid_t process, int descriptor) {
  const Fd handle(::syscall(SYS_pidfd_open, process, 0));
  Fd copy(handle ? ::syscall(SYS_pidfd_getfd, handle.get(), descriptor, 0) : -1);
  if (!copy) return Errno::last();
  return copy;
}

std::optional<ino_t> socket_inode(std::string_view link) {
  constexpr std::string_view prefix = "socket:[";
  if (!link.starts_with(prefix)) return std::nullopt;
  return parse_number<ino_t>(link.substr(prefix.size(), link.size() - prefix.size() - 1));
}

}  // namespace

int socket_option(int socket, int name, int level) {
  int value = -1;
  socklen_t size = sizeof value;
  ::getsockopt(socket, level, name, &value, &size);
  return value;
}

bool is_connected(int socket) {
  sockaddr peer{};
  socklen_t size = sizeof peer;
  return ::getpeername(socket, &peer, &size) == 0;
}

bool SocketCopies::can_borrow() {
  if (!can_borrow_) can_borrow_ = borrow(::getpid(), -1).failed_with(EBADF);
  return *can_borrow_;
}

void SocketCopies::keep(int socket) {
  if (can_borrow()) return;
  if (copies_.size() >= next_sweep_) sweep();
  const Result<struct stat> info = stat_at(socket);
  Result<Fd> copy = duplicate(socket);
  if (info && copy) copies_[info->st_ino] = std::move(*copy);
}

Result<Socket> SocketCopies::find(const Call& call, int descriptor) {
  const Result<std::string> link = descriptor < 0 ? Errno{EBADF} : call.files().link_text(descriptor);
  if (!link) return Errno{EBADF};
  const std::optional<ino_t> inode = socket_inode(*link);
  if (!inode) return Errno{ENOTSOCK};
  const auto held = copies_.find(*inode);
  if (!can_borrow() && held == copies_.end()) return Socket{.inode = *inode};

  Result<Fd> copy = can_borrow() ? borrow(call.thread(), descriptor) : duplicate(held->second.get());
  if (!copy && can_borrow()) copy = borrow(call.process(), descriptor);  // the caller is not the first thread
  if (!copy) return copy.error();
  // From here on only the copy counts, whatever the caller's descriptor has become.
  const Result<struct stat> info = stat_at(copy->get());
  if (!info || !S_ISSOCK(info->st_mode) || !call.is_waiting()) return Errno{ENOTSOCK};
  const int family = socket_option(copy->get(), SO_DOMAIN);
  const int type = socket_option(copy->get(), SO_TYPE);
  return Socket{std::move(*copy), info->st_ino, family, type};
}

void SocketCopies::drop_once_connected(ino_t inode) {
  const auto held = copies_.find(inode);
  if (held == copies_.end()) return;
  epoll_event event{EPOLLOUT | EPOLLONESHOT, {.u64 = inode}};
  const auto watch = [&](int how) { return ::epoll_ctl(connecting_.get(), how, held->second.get(), &event) == 0; };
  if (is_connected(held->second.get()) || !(watch(EPOLL_CTL_ADD) || watch(EPOLL_CTL_MOD))) copies_.erase(held);
}

void SocketCopies::drop_connected() {
  epoll_event event{};
  while (::epoll_wait(connecting_.get(), &event, 1, 0) > 0) {
    const auto held = copies_.find(ino_t{event.data.u64});
    if (held != copies_.end() && is_connected(held->second.get())) copies_.erase(held);
  }
}

bool SocketCopies::sweep() {
  if (copies_.empty()) return false;
  std::set<ino_t> open;
  for (const pid_t pid : descendants_of(::getpid())) {
    const Result<Fd> table = open_at(AT_FDCWD, process_path(pid, "fd"), O_PATH);
    if (!table) continue;
    for (const DirectoryEntry& entry : list_directory(table->get()).value_or({})) {
      if (const auto inode = socket_inode(read_link(table->get(), entry.name).value_or({}))) open.insert(*inode);
    }
  }
  const size_t dropped = std::erase_if(copies_, [&](const auto& copy) { return !open.contains(copy.first); });
  next_sweep_ = 2 * copies_.size() + 64;
  return dropped > 0;
}

}  // namespace sbx
