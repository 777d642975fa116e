#pragma once

#include <sys/types.h>

#include <csignal>
#include <span>

#include "shell-integration/protocol.h"

namespace sbx::hook {

// Confines a running program without starting it again. The caller forks twice: it becomes the monitor, its child
// becomes the supervisor, and its grandchild goes on. So the supervisor is an ancestor, as Yama demands, and its
// Landlock domain encloses the grandchild's.
//
// This runs inside bash and zsh. It allocates nothing, and uses only what every C library has. Whatever fails, the
// original process exits 125, and nothing goes on.
class InPlace {
 public:
  // Returns in the grandchild, which is not confined yet. `words` go to the monitor.
  InPlace(const char* sbx, std::span<char* const> words, char* const* environment);
  InPlace(const InPlace&) = delete;
  InPlace(InPlace&&) = delete;
  InPlace& operator=(const InPlace&) = delete;
  InPlace& operator=(InPlace&&) = delete;
  ~InPlace();

  void confine();

  [[nodiscard]] const Parcel& parcel() const { return *static_cast<const Parcel*>(parcel_); }
  [[nodiscard]] std::span<char> bytes(Extent extent) const {
    return {static_cast<char*>(parcel_) + extent.offset, extent.size};
  }

  // Tells the monitor "cannot ACTION" and the reason in errno.
  [[noreturn]] void fail(const char* action) const;

 private:
  void take_items();
  void map_parcel(int file);
  void leave_supervisor_behind(int program);
  void install_filter() const;
  void apply_ruleset() const;
  [[noreturn]] void give_up_supervisor(const char* action) const;

  sigset_t original_mask_{};
  int monitor_ = -1, supervisor_ = -1;
  int outer_ruleset_ = -1, inner_ruleset_ = -1, ruleset_done_ = -1;
  void* parcel_ = nullptr;
  size_t parcel_size_ = 0;
};

}  // namespace sbx::hook
