#include "supervisor/files/new_files.h"

#include <fcntl.h>

#include "base/text.h"

namespace sbx {

void NewFiles::add(const journal::State& file) {
  if (!file.is_file() || file.born == 0) return;  // nothing would tell it from a later file with its inode number
  const std::scoped_lock lock(mutex_);
  files_.at(next_++ % files_.size()) = {file.device, file.inode, file.born};
}

bool NewFiles::is_being_written_through(int descriptor) {
  const int access = ::fcntl(descriptor, F_GETFL) & O_ACCMODE;
  if (access != O_WRONLY && access != O_RDWR) return false;
  const journal::State file = journal::state_at(descriptor).value_or({});
  const std::scoped_lock lock(mutex_);
  return file.is_file() && contains(files_, Known{file.device, file.inode, file.born});
}

}  // namespace sbx
