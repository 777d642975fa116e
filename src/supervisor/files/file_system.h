#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>

#include "base/channel.h"
#include "base/result.h"
#include "protocol/live.h"

namespace sbx {

// The file calls that the supervisor makes for a command, once they have been decided. Its Landlock rules and its
// mounts are those of the policy that it started with. Under a later policy, it has that policy's deputy make a call
// that they refuse: see protocol/live.h.
class FileSystem {
 public:
  // Only for a thread that is alone. Returns the one before.
  std::shared_ptr<Channel> use_deputy(std::shared_ptr<Channel> deputy) {
    return std::exchange(deputy_, std::move(deputy));
  }
  [[nodiscard]] bool has_deputy() const { return deputy_ != nullptr; }

  // With no name, `folder` is the file itself.
  [[nodiscard]] Result<Fd> open(int folder, const std::string& name, int flags, mode_t mode = 0) const;
  [[nodiscard]] Result<std::string> read(int folder, const std::string& name, size_t limit) const;
  [[nodiscard]] Status make_directory(int folder, const std::string& name, mode_t mode) const;
  [[nodiscard]] Status make_node(int folder, const std::string& name, mode_t mode) const;
  [[nodiscard]] Status make_symlink(const std::string& target, int folder, const std::string& name) const;
  [[nodiscard]] Status remove(int folder, const std::string& name, int flags = 0) const;

  // For a call that the supervisor has tried in a way of its own.
  [[nodiscard]] Status complete(const Status& tried, FileCall call, int folder, int second = -1) const;

 private:
  [[nodiscard]] Result<Fd> ask_deputy(Errno own, FileCall call, int folder, int second) const;

  std::shared_ptr<Channel> deputy_;
  mutable std::mutex one_call_at_a_time_;
};

}  // namespace sbx
