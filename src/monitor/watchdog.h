#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>

#include "base/heartbeat.h"

namespace sbx {

// Sees to it that a run ends once its time is up or a signal has asked it to, even while the monitor is blocked in a
// call. It first wakes the supervisor, which ends the tree cleanly. If the run is still there after a grace
// period, it kills the children that the monitor may be waiting for, and points each stalled stream at the null device.
// It acts from a signal handler, so the monitor can then go on to write its log and its report.
class Watchdog {
 public:
  // Starts afresh. A child of a fork must call it again.
  void start(std::optional<uint64_t> timeout_ms);

  // 0 for none.
  void watch_supervisor(pid_t supervisor) { supervisor_pid_ = supervisor; }
  void watch_helper(pid_t helper) { helper_ = helper; }
  // Besides stdout and stderr.
  void watch_stream(int descriptor) { extra_stream_ = descriptor; }

  // The supervisor has been told to end the tree.
  void expect_end(int signal);
  // The command may survive this one. If it does so for the grace period, the signal is forgotten.
  void on_stop_signal(int signal);
  void on_command_exit() { command_has_ended_ = true; }

  [[nodiscard]] bool killed_supervisor() const { return killed_supervisor_; }
  [[nodiscard]] bool dropped_output() const { return dropped_output_; }
  // The signal that asked for the end, or 0 if the time ran out.
  [[nodiscard]] int cause() const { return cause_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point never = Clock::time_point::max();

  void look();
  void drop_if_stalled(int stream);

  std::atomic<Clock::time_point> time_is_up_ = never, grace_is_over_ = never;
  std::atomic<pid_t> supervisor_pid_ = 0, helper_ = 0;
  std::atomic<int> extra_stream_ = -1, cause_ = 0;
  std::atomic<bool> tree_must_end_ = false, command_has_ended_ = false;
  std::atomic<bool> killed_supervisor_ = false, dropped_output_ = false;
  std::optional<Heartbeat> heartbeat_;
};

// Safe in a signal handler. False for a signal that sbx was started with ignored, as under nohup.
bool asks_to_stop(int signal);

}  // namespace sbx
