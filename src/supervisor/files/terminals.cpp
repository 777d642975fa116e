#include "supervisor/files/terminals.h"

#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "base/text.h"

namespace sbx {
namespace {

bool grants_host_devices(const FileRule& rule) {
  return (rule.effect == Effect::read || rule.effect == Effect::write) && rule.kind != PathKind::device &&
         is_within(rule.path, "/dev") && !is_within(rule.path, "/dev/shm");
}

}  // namespace

bool Terminals::may_be_held_by(pid_t process) {
  const std::string folder = process_path(process, "fd");
  const Result<std::vector<DirectoryEntry>> entries = list_directory(AT_FDCWD, folder);
  return !entries || std::ranges::any_of(*entries, [&](const DirectoryEntry& present) {
    struct stat file {};
    if (::stat(child_path(folder, present.name).c_str(), &file) < 0) return errno != ENOENT;
    return S_ISCHR(file.st_mode) && major(file.st_rdev) != MEM_MAJOR;
  });
}

Terminals::Terminals(const FilePolicy& files, bool is_inherited)
    : shares_one_(is_inherited || std::ranges::any_of(std::array{0, 1, 2}, ::isatty) ||
                  std::ranges::any_of(files.rules, grants_host_devices) ||
                  !open_at(AT_FDCWD, "/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY).failed_with(ENXIO)) {}

bool Terminals::is_multiplexer(const struct stat& file) {
  return S_ISCHR(file.st_mode) && file.st_rdev == makedev(TTYAUX_MAJOR, 2);
}

bool Terminals::is_controlling(const struct stat& file) {
  return S_ISCHR(file.st_mode) && file.st_rdev == makedev(TTYAUX_MAJOR, 0);
}

void Terminals::made(int master) {
  std::erase_if(nodes_, [](const Fd& node) { return stat_at(node.get()).value_or({}).st_nlink == 0; });
  Fd node(::ioctl(master, TIOCGPTPEER, O_PATH | O_CLOEXEC));
  if (node) nodes_.push_back(std::move(node));
}

bool Terminals::owns(const struct stat& file) const {
  return S_ISCHR(file.st_mode) && std::ranges::any_of(nodes_, [&](const Fd& node) {
           const Result<struct stat> own = stat_at(node.get());
           return own && own->st_nlink > 0 && same_file(*own, file);
         });
}

Result<Fd> Terminals::open_device(dev_t device, int flags) const {
  for (const Fd& node : nodes_) {
    const Result<struct stat> own = stat_at(node.get());
    if (own && own->st_nlink > 0 && own->st_rdev == device) {
      return open_at(AT_FDCWD, descriptor_path(node.get()), flags | O_NOCTTY);
    }
  }
  return Errno{ENXIO};
}

Result<Fd> Terminals::open_controlling(const Call& call, int flags) const {
  const std::optional<ProcessInfo> caller = process_info(call.thread());
  if (!caller || caller->terminal == 0) return Errno{ENXIO};
  if (caller->session == ::getsid(0)) return open_at(AT_FDCWD, "/dev/tty", flags | O_NOCTTY);
  return open_device(caller->terminal, flags);
}

Result<Fd> Terminals::open_peer(const Call& call, int master, int flags) const {
  const Result<std::string> details =
      read_file(AT_FDCWD, process_path(call.thread(), "fdinfo/" + std::to_string(master)), 1 << 16);
  if (!details) return Errno{EBADF};
  const std::optional<unsigned> index = parse_number<unsigned>(proc_field(*details, "tty-index"));
  if (!index) return Errno{ENOTTY};
  return open_device(makedev(UNIX98_PTY_SLAVE_MAJOR, *index), flags & (O_ACCMODE | O_NONBLOCK));
}

}  // namespace sbx
