#pragma once

#include <sys/stat.h>

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace sbx {

// The ways into one thread's /proc entry and descriptor table, kept open between its calls because finding them
// costs more than using them. Each is tied to the thread itself, so once its id is reused they fail, and are renewed.
class ThreadFiles {
 public:
  explicit ThreadFiles(pid_t thread) : thread_(thread) {}
  [[nodiscard]] pid_t thread() const { return thread_; }

  // These take a descriptor's number, or AT_FDCWD for the thread's directory.
  Result<std::string> link_text(int descriptor);
  // The open file itself where the host allows that, and else an O_PATH descriptor of the same file.
  Result<Fd> file(int descriptor);
  // Only the first of those.
  Result<Fd> borrow(int descriptor);
  // A quick look at a path from one of these. It goes astray at /proc/self, so no access may rest on it.
  Result<struct stat> glance(int descriptor, const std::string& path);
  // False for O_PATH, too.
  bool is_open(int descriptor);
  // Whether any descriptor has this number. False if that cannot be told.
  bool is_taken(int descriptor);

  // The start of its status file.
  Result<std::string> status();
  // Of all the files that tell, this one returns soonest after it has looked.
  bool is_running();

 private:
  template <class Use>
  auto with_folder(Use use);
  ssize_t read_start(Fd& kept, const char* name, std::span<char> into) const;

  pid_t thread_;
  Fd folder_, status_, call_, handle_;
  bool can_borrow_ = true;
};

// Those of the latest callers. One that has been taken is for one thread alone, until it is put back.
class ThreadFilesCache {
 public:
  void resize(size_t size) { slots_.resize(size); }
  std::shared_ptr<ThreadFiles> take(pid_t thread);
  void put_back(std::shared_ptr<ThreadFiles> files);
  void clear();

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<ThreadFiles>> slots_;
};

}  // namespace sbx
