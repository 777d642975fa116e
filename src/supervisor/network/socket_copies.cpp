#include "supervisor/network/socket_copies.h"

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

// With SO_LINGER, the last close would wait for unsent data. A time of 0 asks for a reset, and is kept.
void close_at_once(Fd socket) {
  linger setting{};
  socklen_t size = sizeof setting;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &setting, &size) < 0 || setting.l_linger == 0) return;
  setting = {};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &setting, sizeof setting);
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

Status SocketCopies::keep(int socket) {
  if (can_borrow()) return Done{};
  if (copies_.size() >= next_sweep_) sweep();
  const Result<struct stat> info = stat_at(socket);
  if (!info) return info.error();
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (copies_.size() < limit.rlim_cur / 8) {
    Result<Fd> copy = duplicate(socket);
    if (!copy) return copy.error();
    copies_.emplace(info->st_ino, std::move(*copy));
    return Done{};
  }
  const Result<DescriptorStore::Slot> slot = store_.put(socket);
  if (!slot) return Errno{ENFILE};
  copies_.emplace(info->st_ino, *slot);
  return Done{};
}

Result<Fd> SocketCopies::copy_of(ino_t inode) const {
  const auto held = copies_.find(inode);
  if (held == copies_.end()) return Errno{ENOENT};
  const Fd* const own = std::get_if<Fd>(&held->second);
  return own != nullptr ? duplicate(own->get()) : store_.copy_of(std::get<DescriptorStore::Slot>(held->second));
}

Fd SocketCopies::take(ino_t inode) {
  auto held = copies_.extract(inode);
  if (!held) return {};
  Fd* const own = std::get_if<Fd>(&held.mapped());
  return own != nullptr ? std::move(*own) : store_.take(std::get<DescriptorStore::Slot>(held.mapped()));
}

Result<Socket> SocketCopies::find(const Call& call, int descriptor) {
  const Result<std::string> link = descriptor < 0 ? Errno{EBADF} : call.files().link_text(descriptor);
  if (!link) return Errno{EBADF};
  const std::optional<ino_t> inode = socket_inode(*link);
  if (!inode) return Errno{ENOTSOCK};
  if (!can_borrow() && !copies_.contains(*inode)) return Socket{.inode = *inode};

  Result<Fd> copy = can_borrow() ? borrow(call.thread(), descriptor) : copy_of(*inode);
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
  const Result<Fd> copy = copy_of(inode);
  if (!copy) return;
  // The watch lasts as long as the socket, whatever becomes of this descriptor.
  epoll_event event{EPOLLOUT | EPOLLONESHOT, {.u64 = inode}};
  const auto watch = [&](int how) { return ::epoll_ctl(connecting_.get(), how, copy->get(), &event) == 0; };
  if (is_connected(copy->get()) || !(watch(EPOLL_CTL_ADD) || watch(EPOLL_CTL_MOD))) take(inode);
}

void SocketCopies::drop_connected() {
  epoll_event event{};
  if (::epoll_wait(connecting_.get(), &event, 1, 0) <= 0) return;
  const ino_t inode = event.data.u64;
  if (const Result<Fd> copy = copy_of(inode); copy && is_connected(copy->get())) take(inode);
}

bool SocketCopies::sweep() {
  if (copies_.empty()) return false;
  std::set<ino_t> open;
  for (const pid_t pid : descendants_of(::getpid())) {
    const Result<Fd> table = open_at(AT_FDCWD, process_path(pid, "fd"), O_PATH);
    if (!table) continue;
    for (const DirectoryEntry& present : list_directory(table->get()).value_or({})) {
      if (const auto inode = socket_inode(read_link(table->get(), present.name).value_or({}))) open.insert(*inode);
    }
  }
  std::vector<ino_t> closed;
  for (const auto& [inode, copy] : copies_) {
    if (!open.contains(inode)) closed.push_back(inode);
  }
  for (const ino_t inode : closed) close_at_once(take(inode));
  next_sweep_ = 2 * copies_.size() + 64;
  return !closed.empty();
}

}  // namespace sbx
