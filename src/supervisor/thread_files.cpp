#include "supervisor/thread_files.h"

#include <sys/syscall.h>

#include <array>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

namespace sbx {
namespace {

std::string link_name(int descriptor) { return descriptor == AT_FDCWD ? "cwd" : "fd/" + std::to_string(descriptor); }

}  // namespace

template <class Use>
auto ThreadFiles::with_folder(Use use) {
  if (folder_) {
    if (auto result = use(folder_.get())) return result;
  }
  folder_ = Fd(::open(process_path(thread_, "").c_str(), O_PATH | O_CLOEXEC));
  return use(folder_.get());
}

Result<std::string> ThreadFiles::link_text(int descriptor) {
  return with_folder([&](int folder) { return read_link(folder, link_name(descriptor)); });
}

Result<Fd> ThreadFiles::borrow(int descriptor) {
  if (!can_borrow_ || descriptor < 0) return Errno{EPERM};
  constexpr unsigned any_thread = O_EXCL;  // PIDFD_THREAD; without it, only a process's first thread has a pidfd
  if (!handle_) handle_ = Fd(::syscall(SYS_pidfd_open, thread_, any_thread));
  if (!handle_) handle_ = Fd(::syscall(SYS_pidfd_open, thread_, 0));
  Fd copy(handle_ ? ::syscall(SYS_pidfd_getfd, handle_.get(), descriptor, 0) : -1);
  if (copy) return copy;
  const Errno error = Errno::last();
  can_borrow_ = handle_ && (error.code == EBADF || error.code == ESRCH);
  handle_.reset();
  return error;
}

Result<Fd> ThreadFiles::file(int descriptor) {
  if (Result<Fd> borrowed = borrow(descriptor)) return borrowed;
  Result<Fd> found = with_folder([&](int folder) { return open_at(folder, link_name(descriptor), O_PATH); });
  if (found.failed_with(ENOENT)) return Errno{EBADF};
  return found;
}

Result<struct stat> ThreadFiles::glance(int descriptor, const std::string& path) {
  if (path.starts_with('/')) return stat_at(AT_FDCWD, path);
  return with_folder([&](int folder) { return stat_at(folder, link_name(descriptor) + '/' += path); });
}

bool ThreadFiles::is_open(int descriptor) {
  if (descriptor < 0) return false;
  // The mode of the link shows what the descriptor is open for, which is nothing for O_PATH and for access mode 3.
  const Result<struct stat> link = with_folder([&](int folder) { return stat_at(folder, link_name(descriptor)); });
  if (!link || (link->st_mode & (S_IRUSR | S_IWUSR)) != 0) return static_cast<bool>(link);
  const std::string facts = read_file(folder_.get(), "fdinfo/" + std::to_string(descriptor), 1 << 20).value_or({});
  return (parse_number<int>(proc_field(facts, "flags"), 8).value_or(O_PATH) & O_PATH) == 0;
}

// A miss is the usual answer here, and so does not renew the folder.
bool ThreadFiles::is_taken(int descriptor) {
  if (!folder_) folder_ = Fd(::open(process_path(thread_, "").c_str(), O_PATH | O_CLOEXEC));
  return static_cast<bool>(stat_at(folder_.get(), link_name(descriptor)));
}

ssize_t ThreadFiles::read_start(Fd& kept, const char* name, std::span<char> into) const {
  if (const ssize_t length = kept ? ::pread(kept.get(), into.data(), into.size(), 0) : -1; length > 0) return length;
  kept = Fd(::open(process_path(thread_, name).c_str(), O_RDONLY | O_CLOEXEC));
  return ::pread(kept.get(), into.data(), into.size(), 0);
}

Result<std::string> ThreadFiles::status() {
  std::array<char, 512> start;  // NOLINT(*-member-init): filled by the call
  const ssize_t length = read_start(status_, "status", start);
  if (length <= 0) return Errno{ESRCH};
  return std::string(start.data(), length);
}

bool ThreadFiles::is_running() {
  char first = 0;  // of "running", or of a call's number
  return read_start(call_, "syscall", {&first, 1}) == 1 && first == 'r';
}

std::shared_ptr<ThreadFiles> ThreadFilesCache::take(pid_t thread) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<ThreadFiles>& slot = slots_.at(thread % slots_.size());
  return slot && slot->thread() == thread ? std::move(slot) : std::make_shared<ThreadFiles>(thread);
}

void ThreadFilesCache::put_back(std::shared_ptr<ThreadFiles> files) {
  const std::scoped_lock lock(mutex_);
  slots_.at(files->thread() % slots_.size()).swap(files);
}

void ThreadFilesCache::clear() {
  const std::scoped_lock lock(mutex_);
  for (std::shared_ptr<ThreadFiles>& slot : slots_) slot.reset();
}

}  // namespace sbx
