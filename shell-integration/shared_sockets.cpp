// Preloaded into ss, lsof and fuser, which find a socket's process through the links in /proc/PID/fd. The kernel lets
// no shell follow those of another, so this asks the supervisor about the shells that share a sandbox.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/query.h"

// NOLINTBEGIN(*-inconsistent-declaration-parameter-name, cert-err34-c): they stand in for the C library's functions
namespace {

// For a call on this path that has just failed: the inode of the socket that it names, or 0.
long shared_socket(const char* path) {
  int process = 0;
  int descriptor = 0;
  char more = 0;
  if (errno != EACCES || std::sscanf(path, "/proc/%d/fd/%d%c", &process, &descriptor, &more) != 2) return 0;
  const long inode = ::syscall(SYS_prctl, sbx::query_option, sbx::Query::shared_socket, process, descriptor, 0);
  errno = EACCES;
  return inode > 0 ? inode : 0;
}

// All sockets look alike, but for the inode.
template <class Look>
int look_at_any_socket(Look look) {
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int result = look(socket);
  ::close(socket);
  return result;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

ssize_t readlink(const char* path, char* text, size_t size) noexcept {
  const ssize_t length = ::readlinkat(AT_FDCWD, path, text, size);
  const long inode = length < 0 ? shared_socket(path) : 0;
  if (inode == 0) return length;
  const int written = std::snprintf(text, size, "socket:[%ld]", inode);
  return static_cast<size_t>(written) < size ? written : -1;
}

int stat64(const char* path, struct stat64* info) noexcept {
  if (::fstatat64(AT_FDCWD, path, info, 0) == 0) return 0;
  const long inode = shared_socket(path);
  if (inode == 0 || look_at_any_socket([&](int socket) { return ::fstat64(socket, info); }) < 0) return -1;
  info->st_ino = inode;
  return 0;
}

// The two structures are the same on every architecture that sbx runs on.
int stat(const char* path, struct stat* info) noexcept { return stat64(path, reinterpret_cast<struct stat64*>(info)); }

int statx(int folder, const char* path, int flags, unsigned mask, struct statx* info) noexcept {
  if (::syscall(SYS_statx, folder, path, flags, mask, info) == 0) return 0;
  const long inode = shared_socket(path);
  const auto look = [&](int socket) {
    return static_cast<int>(::syscall(SYS_statx, socket, "", AT_EMPTY_PATH, mask, info));
  };
  if (inode == 0 || look_at_any_socket(look) < 0) return -1;
  info->stx_ino = inode;
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(*-inconsistent-declaration-parameter-name, cert-err34-c)
