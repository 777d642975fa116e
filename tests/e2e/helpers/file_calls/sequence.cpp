#include "sequence.h"

#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/xattr.h>

#include <cstring>

#include "base/files.h"

namespace file_calls {
namespace {

constexpr long sys_fchmodat2 = 452;
constexpr int never_open = 900;
constexpr long unknown_flag = 1L << 30;

// Trying it would not tell: a supervisor answers the call on any kernel.
bool kernel_has_fchmodat2() {
  utsname kernel{};
  return ::uname(&kernel) == 0 && ::strverscmp(kernel.release, "6.6") >= 0;
}

Argument number(long value) {
  std::array<char, 32> digits{};
  std::to_chars(digits.begin(), digits.end(), value, 8);
  return {(value > 7 ? "0" : "") + (value < 0 ? std::to_string(value) : digits.data()), value};
}

Argument text(const std::string& value) { return {'"' + value + '"', 0, value}; }

Argument record(std::initializer_list<long> fields) {
  sbx::Strings shown;
  for (const long field : fields) shown.push_back(number(field).shown);
  return {"{" + sbx::join(shown, ", ") + "}", 0,
          std::string(reinterpret_cast<const char*>(fields.begin()), fields.size() * sizeof(long))};
}

std::string describe_descriptor(int descriptor) {
  constexpr int visible = O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_NOATIME | O_PATH;
  return " flags=" + number(::fcntl(descriptor, F_GETFL) & visible).shown +
         " cloexec=" + std::to_string(::fcntl(descriptor, F_GETFD)) +
         " mode=" + number(sbx::stat_at(descriptor)->st_mode).shown;
}

}  // namespace

Sequence::Sequence(const Arena& arena, unsigned seed, sbx::Strings extra_names)
    : arena_(arena), random_(seed), names_(std::move(extra_names)) {
  names_.insert(names_.end(), {"a", "a", "a", "b", "b", "c", "d", "e"});
  open_files_[0] = sbx::Fd(::open("a", O_RDONLY));
  open_files_[1] = sbx::Fd(::open("b", O_RDONLY));
}

Argument Sequence::one_of(std::initializer_list<long> values) { return number(values.begin()[below(values.size())]); }

long Sequence::some_of(std::initializer_list<long> flags, unsigned rarity) {
  long chosen = 0;
  for (const long flag : flags) chosen |= one_in(rarity) ? flag : 0;
  return chosen;
}

std::string Sequence::descriptor_link() { return "/proc/self/fd/" + std::to_string(descriptor().number); }

std::string Sequence::random_path() {
  if (one_in(30)) return "";
  std::string result;
  if (one_in(10)) {
    result = arena_.path() + "/";
  } else if (one_in(12)) {
    result = descriptor_link() + "/";
  }
  for (bool more = true; more;) {
    if (one_in(10)) {
      result += one_in(3) ? "." : "..";
    } else {
      result += one_in(200) ? std::string(255 + below(2), 'n') : names_[below(names_.size())];
    }
    more = one_in(3);
    if (more || one_in(10)) result += one_in(10) ? "//" : "/";
  }
  return result;
}

Argument Sequence::path() { return checked(random_path()); }

Argument Sequence::checked(const std::string& chosen) {
  const int base = std::exchange(next_directory_, AT_FDCWD);
  leads_out_ |= arena_.may_lead_out(base, chosen);
  struct stat info {};
  names_a_fifo_ = ::fstatat(base, chosen.c_str(), &info, 0) == 0 && S_ISFIFO(info.st_mode);
  return text(chosen);
}

Argument Sequence::descriptor() {
  const sbx::Fd& file = open_files_.at(below(open_files_.size()));
  const int chosen = file ? file.get() : never_open;
  return {"fd" + std::to_string(chosen), chosen};
}

Argument Sequence::directory() {
  Argument chosen = one_in(3) ? descriptor() : Argument{"AT_FDCWD", AT_FDCWD};
  next_directory_ = static_cast<int>(chosen.number);
  return chosen;
}

Argument Sequence::mode() { return one_of({0777, 0755, 0755, 0700, 0666, 0644, 0500, 0400, 0200, 0, 01777, 02755}); }

Argument Sequence::open_flags() {
  long flags = one_of({O_RDONLY, O_WRONLY, O_WRONLY, O_RDWR}).number;
  flags |= some_of({O_CREAT, O_CLOEXEC}, 2);
  flags |= some_of({O_TRUNC, O_EXCL, O_APPEND, O_NOFOLLOW}, 5);
  flags |= some_of({O_DIRECTORY, O_TMPFILE, O_PATH, O_NONBLOCK, O_NOCTTY, O_NOATIME}, 16);
  flags |= some_of({O_ACCMODE, O_DSYNC, O_SYNC, unknown_flag}, 60);
  return number(names_a_fifo_ ? flags | O_NONBLOCK : flags);
}

Argument Sequence::at_flags() {
  const long known = some_of({AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH}, 3);
  return number(known | some_of({unknown_flag}, 40));
}

Argument Sequence::times(long fractions_in_a_second, bool special_values) {
  if (one_in(5)) return {"NULL"};
  long fraction = one_in(20) ? fractions_in_a_second : below(fractions_in_a_second);
  if (special_values && one_in(4)) fraction = one_of({UTIME_NOW, UTIME_OMIT}).number;
  return record({below(1000), fraction, below(1000), fraction});
}

// Braces evaluate from left to right, so a path() sees its directory(), and open_flags() its path().
Call Sequence::open_call() {
  if (!one_in(3)) return {"openat", SYS_openat, {directory(), path(), open_flags(), mode()}, true};
  Call call{"openat2", SYS_openat2, {directory(), path()}, true};
  const long flags = open_flags().number;
  const long permissions = (flags & O_CREAT) != 0 || one_in(10) ? mode().number : 0;
  // RESOLVE_IN_ROOT is left out: the arena could not tell where a path leads.
  const long resolve = some_of({RESOLVE_BENEATH, RESOLVE_NO_SYMLINKS, RESOLVE_NO_MAGICLINKS}, 5);
  call.arguments.push_back(record({flags, permissions, resolve}));
  call.arguments.push_back(number(sizeof(open_how) - (one_in(40) ? 8 : 0)));
  return call;
}

Call Sequence::name_call() {
  switch (below(7)) {
    case 0: return {"mkdirat", SYS_mkdirat, {directory(), path(), mode()}};
    case 1:
      return {"mknodat",
              SYS_mknodat,
              {directory(), path(), one_of({S_IFIFO | 0666, S_IFREG | 0640, S_IFSOCK | 0600, 0644, S_IFDIR | 0755})}};
    case 2: return {"unlinkat", SYS_unlinkat, {directory(), path(), one_of({0, 0, 0, AT_REMOVEDIR, AT_REMOVEDIR, 1})}};
    case 3: return {"symlinkat", SYS_symlinkat, {text(random_path()), directory(), path()}};
    case 4:
      return {"linkat",
              SYS_linkat,
              {directory(), path(), directory(), path(), one_of({0, 0, 0, AT_SYMLINK_FOLLOW, AT_SYMLINK_FOLLOW, 1})}};
    default:
      return {"renameat2",
              SYS_renameat2,
              {directory(), path(), directory(), path(), number(some_of({RENAME_NOREPLACE, RENAME_EXCHANGE}, 4))}};
  }
}

Call Sequence::metadata_call() {
  const Argument user = one_of({::getuid(), -1});
  const Argument group = one_of({::getgid(), -1});
  const Argument name = text(one_in(10) ? "unknown.a" : "user.a");
  const Argument value = text(std::to_string(10 + below(90)));
  const Argument how = one_of({0, 0, XATTR_CREATE, XATTR_REPLACE});
  const Argument size = one_of({0, 1, 9, -1});
  switch (below(15)) {
    case 0:
      if (kernel_has_fchmodat2()) return {"fchmodat2", sys_fchmodat2, {directory(), path(), mode(), at_flags()}};
      [[fallthrough]];
    case 1: return {"fchmodat", SYS_fchmodat, {directory(), path(), mode()}};
    case 2: return {"fchmod", SYS_fchmod, {descriptor(), mode()}};
    case 3: return {"fchownat", SYS_fchownat, {directory(), path(), user, group, at_flags()}};
    case 4: return {"fchown", SYS_fchown, {descriptor(), user, group}};
    case 5: return {"utimensat", SYS_utimensat, {directory(), path(), times(1'000'000'000, true), at_flags()}};
    case 6: return {"utimensat", SYS_utimensat, {descriptor(), {"NULL"}, times(1'000'000'000, true), number(0)}};
    case 7: return {"setxattr", SYS_setxattr, {path(), name, value, number(2), how}};
    case 8: return {"lsetxattr", SYS_lsetxattr, {path(), name, value, number(2), how}};
    case 9: return {"fsetxattr", SYS_fsetxattr, {descriptor(), name, value, number(2), how}};
    case 10: return {"removexattr", SYS_removexattr, {path(), name}};
    case 11: return {"lremovexattr", SYS_lremovexattr, {path(), name}};
    case 12: return {"fremovexattr", SYS_fremovexattr, {descriptor(), name}};
    case 13: return {"ftruncate", SYS_ftruncate, {descriptor(), size}};
    default: return {"truncate", SYS_truncate, {path(), size}};
  }
}

// These all follow the link, since the link itself lies outside the arena.
Call Sequence::descriptor_link_call() {
  const Argument here{"AT_FDCWD", AT_FDCWD};
  const Argument link = checked(descriptor_link());
  switch (below(6)) {
    case 0: return {"fchmodat", SYS_fchmodat, {here, link, mode()}};
    case 1: return {"truncate", SYS_truncate, {link, number(1)}};
    case 2: return {"utimensat", SYS_utimensat, {here, link, times(1'000'000'000, true), number(0)}};
    case 3: return {"linkat", SYS_linkat, {here, link, directory(), path(), number(AT_SYMLINK_FOLLOW)}};
    default: return {"openat", SYS_openat, {here, link, number(open_flags().number & ~O_NOFOLLOW), mode()}, true};
  }
}

Call Sequence::state_call() {
  switch (below(5)) {
    case 0: return {"chdir", SYS_chdir, {path()}};
    case 1: return {"fchdir", SYS_fchdir, {descriptor()}};
    case 2: return {"umask", SYS_umask, {one_of({0, 022, 077, 0277})}};
    default: return {"write", SYS_write, {descriptor(), text("xy"), number(2)}};
  }
}

// The calls that only the older architectures have.
Call Sequence::older_call() {
#ifdef SYS_open
  switch (below(16)) {
    case 0: return {"open", SYS_open, {path(), open_flags(), mode()}, true};
    case 1: {
      const Call call{"creat", SYS_creat, {path(), mode()}, true};
      return names_a_fifo_ ? state_call() : call;  // it would wait for a reader
    }
    case 2: return {"mkdir", SYS_mkdir, {path(), mode()}};
    case 3: return {"mknod", SYS_mknod, {path(), number(S_IFIFO | 0644)}};
    case 4: return {"rmdir", SYS_rmdir, {path()}};
    case 5: return {"unlink", SYS_unlink, {path()}};
    case 6: return {"rename", SYS_rename, {path(), path()}};
    case 7: return {"renameat", SYS_renameat, {directory(), path(), directory(), path()}};
    case 8: return {"link", SYS_link, {path(), path()}};
    case 9: return {"symlink", SYS_symlink, {text(random_path()), path()}};
    case 10: return {"chmod", SYS_chmod, {path(), mode()}};
    case 11: return {"chown", SYS_chown, {path(), number(::getuid()), number(-1)}};
    case 12: return {"lchown", SYS_lchown, {path(), number(-1), number(::getgid())}};
    case 13: return {"utime", SYS_utime, {path(), record({below(1000), below(1000)})}};
    case 14: return {"utimes", SYS_utimes, {path(), times(1'000'000, false)}};
    default: return {"futimesat", SYS_futimesat, {directory(), path(), times(1'000'000, false)}};
  }
#else
  return name_call();
#endif
}

std::string Sequence::perform(const Call& call) {
  std::array<long, 6> raw{};
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    const Argument& argument = call.arguments[index];
    raw.at(index) = argument.bytes ? reinterpret_cast<long>(argument.bytes->c_str()) : argument.number;
  }
  sbx::Fd& slot = open_files_.at(below(open_files_.size()));
  const long result = ::syscall(call.number, raw[0], raw[1], raw[2], raw[3], raw[4], raw[5]);
  if (result < 0) return ::strerrorname_np(errno);
  if (!call.opens) return std::to_string(result);
  slot = sbx::Fd(result);
  return std::to_string(result) + describe_descriptor(slot.get());
}

std::string Sequence::step() {
  constexpr std::array kinds{&Sequence::open_call,     &Sequence::open_call,           &Sequence::name_call,
                             &Sequence::name_call,     &Sequence::name_call,           &Sequence::metadata_call,
                             &Sequence::metadata_call, &Sequence::older_call,          &Sequence::older_call,
                             &Sequence::state_call,    &Sequence::descriptor_link_call};
  next_directory_ = AT_FDCWD;
  leads_out_ = false;
  const Call call = (this->*kinds.at(below(kinds.size())))();
  sbx::Strings shown;
  for (const Argument& argument : call.arguments) shown.push_back(argument.shown);
  return std::string(call.name) + "(" + sbx::join(shown, ", ") + ") = " + (leads_out_ ? "not made" : perform(call));
}

}  // namespace file_calls
