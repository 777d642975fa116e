#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>

#include "base/heartbeat.h"

namespace sbx {

// Sees to it that a run ends once its time is up or a signal has asked it to, even while the monitor is blocked in a
// call. It first wakes the keeper, which ends the tree in good order. If the run is still there after a grace period,
// it kills the children that the monitor may be waiting for, and points each stalled stream at the null device.
// It acts from a signal handler, so the monitor can then go on to write its log and its report.
class Watchdog {
 public:
  // Starts afresh. A child of a fork must call it again.
  void start(std::optional<uint64_t> timeout_ms);

  // 0 for none.
  void watch_keeper(pid_t keeper) { keeper_ = keeper; }
  void watch_helper(pid_t helper) { helper_ = helper; }
  // Besides stdout and stderr.
  void watch_stream(int descriptor) { extra_stream_ = descriptor; }

  // The keeper has been told to end the tree.
  void note_order_to_stop(int signal);
  // The command may survive this one. If it does so for the grace period, the signal is forgotten.
  void note_signal(int signal);
  void note_end_of_command() { command_has_ended_ = true; }

  [[nodiscard]] bool killed_keeper() const { return killed_keeper_; }
  [[nodiscard]] bool dropped_output() const { return dropped_output_; }
  // The signal that asked for the end, or 0 if the time ran out.
  [[nodiscard]] int cause() const { return cause_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point never = Clock::time_point::max();

  void look();
  void drop_if_stalled(int stream);

  std::atomic<Clock::time_point> time_is_up_ = never, grace_is_over_ = never;
  std::atomic<pid_t> keeper_ = 0, helper_ = 0;
  std::atomic<int> extra_stream_ = -1, cause_ = 0;
  std::atomic<bool> tree_must_end_ = false, command_has_ended_ = false;
  std::atomic<bool> killed_keeper_ = false, dropped_output_ = false;
  std::optional<Heartbeat> heartbeat_;
};

// Safe in a signal handler. False for a signal that sbx was started with ignored, as under nohup.
bool asks_to_stop(int signal);

// Whether a short write would return at once.
bool has_room(int stream);

}  // namespace sbx
