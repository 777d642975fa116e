#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <utime.h>

#include "supervisor/files/gate.h"
#include "supervisor/handlers.h"

// A call on a descriptor cannot be left to the kernel either: another thread could put a different file in its place.
namespace sbx {
namespace {

using Times = std::array<timespec, 2>;

Decision<Entry> open_descriptor(Call& call, int descriptor) {
  if (descriptor < 0) return Errno{EBADF};
  Lookup lookup(call);
  if (const Status found = lookup.to_descriptor(descriptor); !found) return found.error();
  const bool is_borrowed_open = (::fcntl(lookup.entry.file.get(), F_GETFL) & O_PATH) == 0;
  if (!is_borrowed_open && !call.files().is_open(descriptor)) return Errno{EBADF};
  return std::move(lookup.entry);
}

// For its times and owner. A new file needs no path for those, so it passes the gate as one that has none.
Decision<Entry> written_file(Call& call, Sandbox& sandbox, int descriptor) {
  Result<Fd> file = call.files().borrow(descriptor);
  if (!file || !sandbox.new_files.is_being_written_through(file->get())) return open_descriptor(call, descriptor);
  if (!call.is_waiting()) return Errno{ESRCH};
  return Entry{.file = std::move(*file)};
}

// For the calls that start with a directory and a path.
Decision<Entry> named_file(Call& call, Sandbox& sandbox, int flags) {
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) return Errno{EINVAL};
  return sandbox.guard.find_file(call, call.integer(0), call.argument(1), flags);
}

Result<Times> read_times(Call& call) {
  const uint64_t address = call.argument(2);
  if (address == 0) return Times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (call.number() == SYS_utimensat) return call.object<Times>(address);
#ifdef __x86_64__
  if (call.number() == SYS_utime) {
    const Result<utimbuf> seconds = call.object<utimbuf>(address);
    if (!seconds) return seconds.error();
    return Times{{{seconds->actime, 0}, {seconds->modtime, 0}}};
  }
#endif
  const Result<std::array<timeval, 2>> given = call.object<std::array<timeval, 2>>(address);
  if (!given) return given.error();
  Times times{};
  for (size_t index = 0; index < times.size(); ++index) {
    const auto [seconds, microseconds] = given->at(index);
    if (microseconds < 0 || microseconds >= 1'000'000) return Errno{EINVAL};
    times.at(index) = {seconds, microseconds * 1000};
  }
  return times;
}

}  // namespace

Reply change_mode(Call& call, Sandbox& sandbox) {
  const bool by_descriptor = call.number() == SYS_fchmod;
  const Decision<Entry> entry =
      by_descriptor ? open_descriptor(call, call.integer(0)) : named_file(call, sandbox, call.integer(3));
  if (!entry) return entry.refusal();
  if (S_ISLNK(entry->info.st_mode)) return Errno{EOPNOTSUPP};
  return pass_gate(sandbox, change::SetMode{call, *entry, static_cast<mode_t>(call.argument(by_descriptor ? 1 : 2))});
}

Reply change_owner(Call& call, Sandbox& sandbox) {
  const bool by_descriptor = call.number() == SYS_fchown;
  const size_t first = by_descriptor ? 1 : 2;
  const Decision<Entry> entry =
      by_descriptor ? written_file(call, sandbox, call.integer(0)) : named_file(call, sandbox, call.integer(4));
  if (!entry) return entry.refusal();
  return pass_gate(sandbox, change::SetOwner{*entry, static_cast<uid_t>(call.argument(first)),
                                             static_cast<gid_t>(call.argument(first + 1))});
}

Reply change_times(Call& call, Sandbox& sandbox) {
  const Result<Times> times = read_times(call);
  if (!times) return times.error();
  if ((*times)[0].tv_nsec == UTIME_OMIT && (*times)[1].tv_nsec == UTIME_OMIT) return {};
  const int flags = call.number() == SYS_utimensat ? call.integer(3) : 0;
  const bool by_descriptor = call.argument(1) == 0 && call.integer(0) != AT_FDCWD;
  if (by_descriptor && flags != 0) return Errno{EINVAL};
  const Decision<Entry> entry =
      by_descriptor ? written_file(call, sandbox, call.integer(0)) : named_file(call, sandbox, flags);
  if (!entry) return entry.refusal();
  return pass_gate(sandbox, change::SetTimes{*entry, *times});
}

Reply change_size(Call& call, Sandbox& sandbox) {
  const auto size = static_cast<off_t>(call.argument(1));
  if (size < 0) return Errno{EINVAL};
  Decision<Entry> entry = sandbox.guard.find_file(call, AT_FDCWD, call.argument(0), 0);
  if (!entry) return entry.refusal();
  return pass_gate(sandbox, change::SetSize{call, *entry, size});
}

Reply change_attribute(Call& call, Sandbox& sandbox) {
  const int number = call.number();
  const bool sets = number == SYS_setxattr || number == SYS_lsetxattr || number == SYS_fsetxattr;
  if (sets && (call.integer(4) & ~(XATTR_CREATE | XATTR_REPLACE)) != 0) return Errno{EINVAL};
  const Result<std::string> name = call.text(call.argument(1), XATTR_NAME_MAX + 1);
  if (name.failed_with(ENAMETOOLONG) || (name && name->empty())) return Errno{ERANGE};
  if (!name) return name.error();
  if (sets && call.argument(3) > XATTR_SIZE_MAX) return Errno{E2BIG};
  const Result<std::string> value = sets ? call.bytes(call.argument(2), call.argument(3)) : std::string();
  if (!value) return value.error();

  const int flags = number == SYS_lsetxattr || number == SYS_lremovexattr ? AT_SYMLINK_NOFOLLOW : 0;
  const Decision<Entry> entry = number == SYS_fsetxattr || number == SYS_fremovexattr
                                    ? open_descriptor(call, call.integer(0))
                                    : sandbox.guard.find_file(call, AT_FDCWD, call.argument(0), flags);
  if (!entry) return entry.refusal();
  return pass_gate(sandbox,
                   change::SetAttribute{*entry, *name, sets ? std::optional(*value) : std::nullopt, call.integer(4)});
}

Reply change_flags(Call& call, Sandbox& sandbox) {
  const auto request = static_cast<uint32_t>(call.argument(1));
  const Decision<Entry> entry = open_descriptor(call, call.integer(0));
  if (!entry) return entry.refusal();
  if (!S_ISREG(entry->info.st_mode) && !S_ISDIR(entry->info.st_mode)) return Errno{ENOTTY};
  Result<std::string> settings =
      call.bytes(call.argument(2), request == FS_IOC_SETFLAGS ? sizeof(int) : sizeof(fsxattr));
  if (!settings) return settings.error();
  settings->resize(sizeof(fsxattr));
  return pass_gate(sandbox, change::SetFlags{*entry, request, std::move(*settings)});
}

}  // namespace sbx
