#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

#include <array>
#include <csignal>

#include "base/files.h"
#include "supervisor/files/history.h"
#include "supervisor/files/set_id.h"
#include "supervisor/handlers.h"

// A call on a descriptor cannot be left to the kernel either: another thread could put a different file in its place.
namespace sbx {
namespace {

using Times = std::array<timespec, 2>;

Result<Entry> open_descriptor(Call& call, int descriptor) {
  if (descriptor < 0) return Errno{EBADF};
  Lookup lookup(call);
  if (const Status found = lookup.to_descriptor(descriptor); !found) return found.error();
  const bool is_borrowed_open = (::fcntl(lookup.entry.file.get(), F_GETFL) & O_PATH) == 0;
  if (!is_borrowed_open && !call.files().is_open(descriptor)) return Errno{EBADF};
  return std::move(lookup.entry);
}

// For the calls that start with a directory and a path.
Result<Entry> named_file(Call& call, Sandbox& sandbox, int flags) {
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) return Errno{EINVAL};
  return sandbox.guard.find_file(call, call.integer(0), call.argument(1), flags);
}

template <class Act>
Reply change(Sandbox& sandbox, const Result<Entry>& entry, Act act, Operation operation = Operation::change) {
  if (!entry) return entry.error();
  if (const Result<PathMatch> match = sandbox.guard.permit(operation, *entry); !match) return match.error();
  return act(entry->file.get());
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

// The kernel judges by the limit of whoever makes the call, and signals that thread. So the supervisor takes on the
// caller's limit, and passes the signal on.
Reply truncate_as_caller(const Call& call, int file, off_t size) {
  const Result<rlim_t> allowed = call.limit(RLIMIT_FSIZE);
  if (!allowed) return allowed.error();
  sigset_t too_large;
  sigemptyset(&too_large);
  sigaddset(&too_large, SIGXFSZ);
  const auto take_signal = [&, now = timespec{}] { return ::sigtimedwait(&too_large, nullptr, &now) == SIGXFSZ; };
  take_signal();
  rlimit own{};
  ::getrlimit(RLIMIT_FSIZE, &own);
  const rlimit callers{*allowed, own.rlim_max};
  if (::setrlimit(RLIMIT_FSIZE, &callers) < 0) return Errno::last();
  Reply reply = status_of(::truncate(descriptor_path(file).c_str(), size));
  ::setrlimit(RLIMIT_FSIZE, &own);
  if (take_signal()) reply.signal = SIGXFSZ;
  return reply;
}

}  // namespace

Reply change_mode(Call& call, Sandbox& sandbox) {
  const bool by_descriptor = call.number() == SYS_fchmod;
  const Result<Entry> entry =
      by_descriptor ? open_descriptor(call, call.integer(0)) : named_file(call, sandbox, call.integer(3));
  if (entry && S_ISLNK(entry->info.st_mode)) return Errno{EOPNOTSUPP};
  const auto asked = static_cast<mode_t>(call.argument(by_descriptor ? 1 : 2));
  const auto set = [&](int file) {
    const mode_t mode = S_ISDIR(entry->info.st_mode) ? asked : asked & ~set_id_bits;
    Status changed = status_of(::fchmod(file, mode));
    if (changed.failed_with(EBADF)) changed = status_of(::chmod(descriptor_path(file).c_str(), mode));
    if (changed && mode != asked) report_dropped_set_id(sandbox.guard, *entry, asked);
    return changed;
  };
  const bool is_harmless = entry && only_shares_object(call, sandbox.guard, *entry, asked);
  return change(sandbox, entry, set, is_harmless ? Operation::touch : Operation::change);
}

Reply change_owner(Call& call, Sandbox& sandbox) {
  const bool by_descriptor = call.number() == SYS_fchown;
  const size_t first = by_descriptor ? 1 : 2;
  const Result<Entry> entry =
      by_descriptor ? open_descriptor(call, call.integer(0)) : named_file(call, sandbox, call.integer(4));
  return change(sandbox, entry, [&](int file) -> Status {
    if (::fchownat(file, "", call.argument(first), call.argument(first + 1), AT_EMPTY_PATH) == 0) return Done{};
    // In a user namespace another user's id is not valid, where on the host it is not permitted.
    return Errno{errno == EINVAL ? EPERM : errno};
  });
}

Reply change_times(Call& call, Sandbox& sandbox) {
  const Result<Times> times = read_times(call);
  if (!times) return times.error();
  const auto both_are = [&](long special) { return (*times)[0].tv_nsec == special && (*times)[1].tv_nsec == special; };
  if (both_are(UTIME_OMIT)) return Reply();
  const int flags = call.number() == SYS_utimensat ? call.integer(3) : 0;
  const bool by_descriptor = call.argument(1) == 0 && call.integer(0) != AT_FDCWD;
  if (by_descriptor && flags != 0) return Errno{EINVAL};
  const Result<Entry> entry = by_descriptor ? open_descriptor(call, call.integer(0)) : named_file(call, sandbox, flags);
  const auto set = [&](int file) { return status_of(::utimensat(file, "", times->data(), AT_EMPTY_PATH)); };
  // Whoever may write a file can give it the present time anyway, so `touch /dev/null` works.
  return change(sandbox, entry, set, both_are(UTIME_NOW) ? Operation::touch : Operation::change);
}

Reply change_size(Call& call, Sandbox& sandbox) {
  const auto size = static_cast<off_t>(call.argument(1));
  if (size < 0) return Errno{EINVAL};
  return change(
      sandbox, sandbox.guard.find_file(call, AT_FDCWD, call.argument(0), 0),
      [&](int file) { return truncate_as_caller(call, file, size); }, Operation::rewrite);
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
  const Result<Entry> entry = number == SYS_fsetxattr || number == SYS_fremovexattr
                                  ? open_descriptor(call, call.integer(0))
                                  : sandbox.guard.find_file(call, AT_FDCWD, call.argument(0), flags);
  return change(sandbox, entry, [&](int file) {
    const std::string path = descriptor_path(file);
    const Status changed =
        status_of(sets ? ::setxattr(path.c_str(), name->c_str(), value->data(), value->size(), call.integer(4))
                       : ::removexattr(path.c_str(), name->c_str()));
    // An ACL is a chmod by another name: it can let others run a set-id file.
    if (!changed || !name->starts_with("system.") || (entry->info.st_mode & set_id_bits) == 0) return changed;
    return drop_file_privileges(sandbox.guard, *entry, file);
  });
}

Reply change_flags(Call& call, Sandbox& sandbox) {
  const auto request = static_cast<uint32_t>(call.argument(1));
  const Result<Entry> entry = open_descriptor(call, call.integer(0));
  if (entry && !S_ISREG(entry->info.st_mode) && !S_ISDIR(entry->info.st_mode)) return Errno{ENOTTY};
  return change(sandbox, entry, [&](int file) -> Status {
    Result<std::string> settings =
        call.bytes(call.argument(2), request == FS_IOC_SETFLAGS ? sizeof(int) : sizeof(fsxattr));
    if (!settings) return settings.error();
    const Result<Fd> opened = open_at(AT_FDCWD, descriptor_path(file), O_RDONLY | O_NONBLOCK);
    if (!opened) return opened.error();
    settings->resize(sizeof(fsxattr));
    return status_of(::ioctl(opened->get(), request, settings->data()));
  });
}

}  // namespace sbx
