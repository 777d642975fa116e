#pragma once

#include <chrono>
#include <csignal>
#include <ctime>
#include <functional>

namespace sbx {

// Interrupts the thread that made it, again and again. Most calls then go on, but the close of a socket with
// SO_LINGER stops waiting. A process has one at a time, and a child inherits none.
class Heartbeat {
 public:
  static constexpr int signal = SIGSTKFLT;  // Linux never sends it

  // `on_beat` runs in a signal handler.
  explicit Heartbeat(std::chrono::milliseconds period, std::function<void()> on_beat = {});
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat(Heartbeat&&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  Heartbeat& operator=(Heartbeat&&) = delete;
  ~Heartbeat();

  // Safe in a signal handler.
  void set_period(std::chrono::milliseconds period) const;

 private:
  std::function<void()> on_beat_;
  timer_t timer_{};
};

// `how` is SIG_BLOCK or SIG_UNBLOCK.
void change_signal_mask(int how, int signal);

}  // namespace sbx
