#pragma once

#include <sys/types.h>

#include <csignal>
#include <span>

#include "protocol/shell.h"
#include "shim/start.h"

namespace sbx::hook {

// Confines a running program without starting it again. The caller forks twice: it becomes the monitor, its child
// becomes the supervisor, and its grandchild goes on. See shim/start.h.
//
// This runs inside bash and zsh. It allocates nothing, and uses only what every C library has. Whatever fails, the
// original process exits 125, and nothing goes on.
class InPlace {
 public:
  // Returns in the grandchild, which is not confined yet. `words` go to the monitor.
  InPlace(const char* sbx, std::span<char* const> words, char* const* environment);
  // For a program that has the monitor's code in it, and so needs no exec. The function must not return.
  InPlace(void (&be_monitor)(pid_t child, std::span<char* const> words), std::span<char* const> words);
  InPlace(const InPlace&) = delete;
  InPlace(InPlace&&) = delete;
  InPlace& operator=(const InPlace&) = delete;
  InPlace& operator=(InPlace&&) = delete;
  ~InPlace();

  void confine();

  [[nodiscard]] const ShellPlan& plan() const { return *static_cast<const ShellPlan*>(plan_); }
  [[nodiscard]] std::span<char> bytes(Extent extent) const {
    return {static_cast<char*>(plan_) + extent.offset, extent.size};
  }

  // Tells the monitor "cannot ACTION" and the reason in errno.
  [[noreturn]] void fail(const char* action) const;

 private:
  pid_t fork_from_monitor();
  void start_supervisor();
  shim::StartPlan take_items();
  void map_plan(int file);
  void require(const shim::StartFailure& failure) const;
  [[noreturn]] void give_up_supervisor(const char* action) const;

  sigset_t original_mask_{};
  int monitor_ = -1;
  shim::Start start_;
  void* plan_ = nullptr;
  size_t plan_size_ = 0;
};

}  // namespace sbx::hook
