#include "base/files.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <climits>

#include "base/failure.h"
#include "base/path.h"
#include "base/text.h"

namespace sbx {
namespace {

Result<Fd> owned(int descriptor) {
  if (descriptor < 0) return Errno::last();
  return Fd(descriptor);
}

void remove_tree(int directory, const std::string& name, int depth_left) {
  if (::unlinkat(directory, name.c_str(), 0) == 0 || depth_left == 0) return;
  const Result<Fd> inner = open_at(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (!inner) return;
  ::chmod(descriptor_path(inner->get()).c_str(), S_IRWXU);
  for (const DirectoryEntry& entry : list_directory(inner->get()).value_or({})) {
    remove_tree(inner->get(), entry.name, depth_left - 1);
  }
  ::unlinkat(directory, name.c_str(), AT_REMOVEDIR);
}

Result<Fd> open_name_by_name(int directory, std::string_view path, int flags) {
  Result<Fd> parent = open_at(directory, path.starts_with('/') ? "/" : ".", O_PATH);
  std::string last = ".";
  for (const std::string_view name : split(path, '/')) {
    if (parent) parent = open_at(parent->get(), std::exchange(last, name), O_PATH | O_NOFOLLOW | O_DIRECTORY);
  }
  if (!parent) return parent;
  Result<Fd> file = open_at(parent->get(), last, flags | O_NOFOLLOW);
  if (file && (flags & O_NOFOLLOW) == 0 && S_ISLNK(stat_at(file->get()).value_or({}).st_mode)) return Errno{ELOOP};
  return file;
}

}  // namespace

Result<Fd> open_at(int directory, const std::string& path, int flags, mode_t mode) {
  return owned(::openat(directory, path.c_str(), flags | O_CLOEXEC, mode));
}

Result<Fd> open_without_links(int directory, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS};
  Result<Fd> opened = owned(static_cast<int>(::syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how)));
  // An enclosing sandbox may refuse the call, as sbx's own does without a supervisor.
  return opened.failed_with(ENOSYS) ? open_name_by_name(directory, path, flags) : std::move(opened);
}

Result<Fd> duplicate(int descriptor) { return owned(::fcntl(descriptor, F_DUPFD_CLOEXEC, 3)); }

Result<struct stat> stat_at(int directory, const std::string& path) {
  struct stat info {};
  if (::fstatat(directory, path.c_str(), &info, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0) return Errno::last();
  return info;
}

std::string descriptor_path(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

Result<std::string> read_link(int directory, const std::string& path) {
  std::array<char, PATH_MAX> buffer;  // NOLINT(*-member-init): filled by the call, on a hot path
  const ssize_t length = ::readlinkat(directory, path.c_str(), buffer.data(), buffer.size());
  if (length < 0) return Errno::last();
  if (length == PATH_MAX) return Errno{ENAMETOOLONG};
  return std::string(buffer.data(), length);
}

Result<std::string> read_all(int descriptor, size_t limit) {
  std::string content;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t length = TEMP_FAILURE_RETRY(::read(descriptor, buffer.data(), buffer.size()));
    if (length < 0) return Errno::last();
    if (length == 0) return content;
    content.append(buffer.data(), length);
    if (content.size() > limit) return Errno{EFBIG};
  }
}

Result<std::string> read_file(int directory, const std::string& path, size_t limit) {
  const Result<Fd> file = open_at(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) return file.error();
  const Result<struct stat> info = stat_at(file->get());
  if (!info) return info.error();
  if (!S_ISREG(info->st_mode)) return Errno{S_ISDIR(info->st_mode) ? EISDIR : EINVAL};
  return read_all(file->get(), limit);
}

Status write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t length = ::write(descriptor, bytes.data(), bytes.size());
    if (length >= 0) {
      bytes.remove_prefix(length);
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return Errno::last();
    }
  }
  return Done{};
}

bool has_room(int stream) {
  pollfd event{stream, POLLOUT, 0};
  return TEMP_FAILURE_RETRY(::poll(&event, 1, 0)) > 0;
}

Result<Fd> memory_file(std::string_view content) {
  Result<Fd> file = owned(::memfd_create("sbx", MFD_CLOEXEC));
  if (!file) return file;
  if (const Status written = write_all(file->get(), content); !written) return written.error();
  ::lseek(file->get(), 0, SEEK_SET);
  return file;
}

Fd require_memory_file(std::string_view content) {
  Result<Fd> file = memory_file(content);
  if (!file) throw Failure("cannot make a file in memory: " + error_text(file.error().code));
  return std::move(*file);
}

Result<std::vector<DirectoryEntry>> list_directory(int directory, const std::string& path) {
  const Result<Fd> opened = open_at(directory, path, O_RDONLY | O_DIRECTORY);
  if (!opened) return opened.error();
  std::vector<DirectoryEntry> entries;
  alignas(dirent64) std::array<char, 8192> buffer{};
  while (true) {
    const ssize_t length = ::getdents64(opened->get(), buffer.data(), buffer.size());
    if (length < 0) return Errno::last();
    if (length == 0) return entries;
    for (ssize_t offset = 0; offset < length;) {
      const auto* record = reinterpret_cast<const dirent64*>(&buffer.at(offset));
      offset += record->d_reclen;
      DirectoryEntry entry{static_cast<const char*>(record->d_name), record->d_type};
      if (entry.type == DT_UNKNOWN) entry.type = IFTODT(stat_at(opened->get(), entry.name).value_or({}).st_mode);
      if (entry.name != "." && entry.name != ".." && entry.type != DT_UNKNOWN) entries.push_back(std::move(entry));
    }
  }
}

Status make_directories(const std::string& path) {
  if (::mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return Done{};
  if (errno != ENOENT || path == "/") return Errno::last();
  if (const Status parent = make_directories(std::string(parent_path(path))); !parent) return parent;
  if (::mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return Done{};
  return Errno::last();
}

void remove_tree(int directory, const std::string& name) {
  constexpr int deepest = 512;  // each level holds a descriptor
  remove_tree(directory, name, deepest);
}

Result<std::string> birth_identity(int directory, const std::string& name) {
  struct statx info {};
  if (::statx(directory, name.c_str(), AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info) < 0) {
    return Errno::last();
  }
  if ((info.stx_mask & STATX_BTIME) == 0) return Errno{ENODATA};
  return std::to_string(info.stx_dev_major) + "." + std::to_string(info.stx_dev_minor) + "-" +
         std::to_string(info.stx_ino) + "-" + std::to_string(info.stx_btime.tv_sec) + "." +
         std::to_string(info.stx_btime.tv_nsec);
}

std::string installation_root() {
  const Result<std::string> program = read_link(AT_FDCWD, "/proc/self/exe");
  if (!program) throw Failure("cannot read /proc/self/exe: " + error_text(program.error().code), "sbx needs /proc");
  return std::string(parent_path(parent_path(*program)));
}

}  // namespace sbx
