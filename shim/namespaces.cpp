#include "shim/namespaces.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/failure.h"
#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

namespace sbx {
namespace {

void write_setting(const std::string& path, std::string_view text) {
  const Result<Fd> file = open_at(AT_FDCWD, path, O_WRONLY);
  check(file ? ::write(file->get(), text.data(), text.size()) : -1, "write " + path);
}

std::string same_ids(std::string_view first, std::string_view count) {
  return std::string(first) + ' ' + std::string(first) + ' ' + std::string(count) + '\n';
}

}  // namespace

Result<pid_t> fork_into(int namespaces) {
  const long pid =
      namespaces == 0 ? ::fork() : ::syscall(SYS_clone, (namespaces & ~CLONE_NEWNET) | SIGCHLD, 0, 0, 0, 0);
  if (pid < 0) return Errno::last();
  return static_cast<pid_t>(pid);
}

void map_own_ids(uid_t user, gid_t group) {
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", same_ids(std::to_string(user), "1"));
  write_setting("/proc/self/gid_map", same_ids(std::to_string(group), "1"));
}

void map_all_ids(pid_t child) {
  for (const std::string name : {"uid_map", "gid_map"}) {
    const std::string own = read_file(AT_FDCWD, "/proc/self/" + name, 1 << 16).value_or({});
    std::string map;
    for (const std::string_view line : split(own, '\n'))
      map += same_ids(split(line, ' ').at(0), split(line, ' ').at(2));
    write_setting(process_path(child, name), map);
  }
}

void enter_network_namespace() {
  check(::unshare(CLONE_NEWNET), "make a network namespace");
  const Fd socket(check(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq loopback{.ifr_ifrn = {"lo"}};
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &loopback), "bring loopback up");
}

}  // namespace sbx
