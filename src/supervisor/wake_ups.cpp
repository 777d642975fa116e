#include "supervisor/wake_ups.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <utility>

#include "base/kernel.h"

namespace sbx {

void WakeUps::count(uint32_t caller) {
  constexpr int taking_turns = 2, long_streak = 256;
  if (std::exchange(last_, caller) != caller) {
    const bool is_back = std::exchange(recent_.at(caller % recent_.size()), caller) == caller;
    returns_ = is_back ? std::min(returns_ + 1, taking_turns) : 0;
    streak_ = 0;
  }
  streak_ = std::min(streak_ + 1, long_streak);
  share_a_core(returns_ < taking_turns || streak_ == long_streak);
}

// Only speed is lost on a kernel without it.
void WakeUps::share_a_core(bool wanted) {
  if (std::exchange(shares_, wanted) != wanted) {
    ::ioctl(listener_, seccomp::set_listener_flags, wanted ? seccomp::sync_wake_up : 0);
  }
}

}  // namespace sbx
