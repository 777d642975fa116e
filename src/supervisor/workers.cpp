#include "supervisor/workers.h"

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

namespace sbx {

bool Workers::start_thread() {
  ++threads_;
  ++ready_;
  try {
    std::thread([this] { work(); }).detach();
    return true;
  } catch (const std::system_error&) {
    --ready_;
    --threads_;
    return false;
  }
}

void Workers::work() {
  while (true) {
    seccomp_notif notice{};
    std::unique_lock lock(receiving_);
    if (!receive(notice)) return;
    count_caller(notice.pid);
    wake_ups_.count(notice.pid);
    const Callers callers = callers_;
    // A signal can interrupt a call until it has been received, so another thread should be ready for the next.
    if (--ready_ == 0 && callers == Callers::several && threads_ < most_threads_) start_thread();
    lock.unlock();

    answer_(notice, callers);
    if (callers_ == Callers::one && ready_ > 0) break;
    ++ready_;
  }
  --threads_;
}

// False once no process is left to call.
bool Workers::receive(seccomp_notif& notice) const {
  while (::ioctl(listener_, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0) {
    pollfd state{listener_, 0, 0};
    if ((errno != EINTR && errno != ENOENT) || (::poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0)) {
      return false;
    }
  }
  return true;
}

// Passing calls from thread to thread would only slow a single caller.
void Workers::count_caller(uint32_t thread) {
  constexpr int per_change = 16, enough = 8 * per_change, most = 512;
  const bool has_changed = std::exchange(last_caller_, thread) != thread;
  alternation_ = std::clamp(alternation_ + (has_changed ? per_change : -1), 0, most);
  if (alternation_ >= enough && most_threads_ > 1) callers_ = Callers::several;
  if (alternation_ == 0) callers_ = Callers::one;
}

}  // namespace sbx
