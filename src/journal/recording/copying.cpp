#include "journal/recording/copying.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "base/files.h"

namespace sbx::journal {

Status copy_content(int from, int to, uint64_t size, uint64_t limit) {
  constexpr uint64_t smallest_worth_a_reflink = 16 << 10;
  if ((size >= smallest_worth_a_reflink || size > limit) && ::ioctl(to, FICLONE, from) == 0) return Done{};
  if (size > limit) return Errno{over_max_file};
  for (off_t done = 0; static_cast<uint64_t>(done) < size;) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::sendfile(to, from, &done, size - done));
    if (sent <= 0) return sent < 0 ? Errno::last() : Errno{ESTALE};
  }
  return Done{};
}

Result<Fd> open_despite_mode(int directory, const std::string& name) {
  constexpr int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
  Result<Fd> file = name.empty() ? open_at(AT_FDCWD, descriptor_path(directory), flags)
                                 : open_at(directory, name, flags | O_NOFOLLOW);
  if (!file.failed_with(EACCES)) return file;
  const Result<Fd> held = name.empty() ? duplicate(directory) : open_at(directory, name, O_PATH | O_NOFOLLOW);
  const mode_t mode = held ? stat_at(held->get()).value_or({}).st_mode : 0;
  if (!S_ISREG(mode) || (mode & S_IRUSR) != 0) return file;
  const std::string path = descriptor_path(held->get());
  if (::chmod(path.c_str(), mode | S_IRUSR) < 0) return file;
  file = open_at(AT_FDCWD, path, flags);
  ::chmod(path.c_str(), mode);
  return file;
}

}  // namespace sbx::journal
