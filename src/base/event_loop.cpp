#include "base/event_loop.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "base/failure.h"

namespace sbx {

void EventLoop::run_once() {
  std::vector<pollfd> polled;
  for (const auto& [descriptor, watch] : watches_) polled.push_back({descriptor, watch.events, 0});
  int64_t timeout = -1;
  if (!timers_.empty()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first - Clock::now());
    timeout = std::clamp<int64_t>(left.count(), 0, INT_MAX);
  }
  // Not repeated after a signal, since the timeout would start anew.
  const int ready = ::poll(polled.data(), polled.size(), static_cast<int>(timeout));
  if (ready < 0 && errno != EINTR) check(ready, "wait for events");

  const uint64_t newest_polled = last_serial_;
  for (const pollfd& event : polled) {
    const auto found = watches_.find(event.fd);
    if (event.revents == 0 || found == watches_.end() || found->second.serial > newest_polled) continue;
    const Callback callback = found->second.callback;  // a copy, since it may forget itself
    callback();
  }
  const Clock::time_point now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first <= now) timers_.extract(timers_.begin()).mapped()();
}

}  // namespace sbx
