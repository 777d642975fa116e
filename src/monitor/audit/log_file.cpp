#include "monitor/audit/log_file.h"

#include <sys/file.h>
#include <sys/resource.h>

#include <cstdio>

#include "base/files.h"
#include "base/path.h"

namespace sbx::log_file {
namespace {

constexpr mode_t owner_only = S_IRUSR | S_IWUSR;

// A holder that is stopped must not hold up every run. Appends stay whole without the lock.
void lock_if_possible(int file) {
  constexpr int most_tries = 200;
  for (int tries = 0; tries < most_tries && ::flock(file, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; ++tries) {
    ::usleep(500);
  }
}

Result<Fd> open_locked(const std::string& path, struct stat& info) {
  Result<Fd> file = open_at(AT_FDCWD, path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, owner_only);
  if (!file) return file;
  lock_if_possible(file->get());
  if (::fstat(file->get(), &info) < 0) return Errno::last();
  if (!S_ISREG(info.st_mode)) return Errno{EINVAL};
  if ((info.st_mode & ALLPERMS) != owner_only && ::fchmod(file->get(), owner_only) < 0) return Errno::last();
  return file;
}

bool ends_in_a_torn_line(int file, off_t size) {
  char last = '\n';
  return size > 0 && ::pread(file, &last, 1, size - 1) == 1 && last != '\n';
}

// A write past `ulimit -f` would raise SIGXFSZ.
bool may_grow_to(uint64_t size) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

}  // namespace

Status append(const std::string& folder, std::string line) {
  const std::string path = child_path(folder, name);
  struct stat info {};
  Result<Fd> file = open_locked(path, info);
  if (file.failed_with(ENOENT) && make_directories(folder)) file = open_locked(path, info);
  if (file && info.st_size >= rotation_size) {
    // Another run may have rotated it while this one waited for the lock.
    const bool is_current = same_file(stat_at(AT_FDCWD, path).value_or({}), info);
    if (is_current && ::rename(path.c_str(), child_path(folder, older_name).c_str()) < 0) return Errno::last();
    file = open_locked(path, info);
  }
  if (!file) return file.error();
  if (ends_in_a_torn_line(file->get(), info.st_size)) line.insert(0, 1, '\n');
  line += '\n';
  if (!may_grow_to(info.st_size + line.size())) return Errno{EFBIG};
  return write_all(file->get(), line);
}

}  // namespace sbx::log_file
