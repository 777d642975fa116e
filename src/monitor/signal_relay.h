#pragma once

#include <csignal>
#include <functional>

#include "base/channel.h"

namespace sbx {

enum class ToSupervisor : uint8_t;

// Makes the monitor stand in for the command: signals sent to it go on, and it stops when the command stops.
// While one exists every signal but a Heartbeat's is blocked, and children inherit that.
class SignalRelay {
 public:
  // `too_late` hears of each signal that asks to stop and is still unread at the end.
  explicit SignalRelay(std::function<void(int)> too_late = {});
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay(SignalRelay&&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  SignalRelay& operator=(SignalRelay&&) = delete;
  ~SignalRelay();

  // Between fork and exec: gives back the signal state that sbx was started with.
  void restore() const;

  [[nodiscard]] int descriptor() const { return pending_.get(); }
  // `to_stop` is the message that carries a signal that asks to stop. Returns the last such signal, or 0.
  [[nodiscard]] int pass_on(const Channel& supervisor, ToSupervisor to_stop) const;
  void stop_too(int signal, const Channel& supervisor) const;

  // A shell inside may have taken the terminal and been unable to give it back.
  void take_back_terminal() const;

 private:
  std::function<void(int)> too_late_;
  sigset_t original_mask_{};
  sighandler_t original_child_action_;
  Fd pending_;
  Fd terminal_;  // only if sbx started in its foreground
};

}  // namespace sbx
