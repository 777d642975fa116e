#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>

namespace sbx {

// Calls back when a descriptor is readable or a time has passed. Callbacks may add and remove others.
class EventLoop {
 public:
  using Callback = std::function<void()>;
  using Clock = std::chrono::steady_clock;

  // Also called at end of file, until forgotten. Forget a descriptor before closing it.
  void watch(int descriptor, Callback callback) { watch_for(POLLIN, descriptor, std::move(callback)); }
  // Takes poll's events. With none, only an error or a hangup calls back.
  void watch_for(short events, int descriptor, Callback callback) {
    watches_[descriptor] = {++last_serial_, events, std::move(callback)};
  }
  void forget(int descriptor) { watches_.erase(descriptor); }
  void after(std::chrono::milliseconds delay, Callback callback) {
    timers_.emplace(Clock::now() + delay, std::move(callback));
  }

  // Waits for the next events and handles them.
  void run_once();

 private:
  struct Watch {
    uint64_t serial;  // tells a reused descriptor number from the one that was polled
    short events;
    Callback callback;
  };

  std::map<int, Watch> watches_;
  std::multimap<Clock::time_point, Callback> timers_;
  uint64_t last_serial_ = 0;
};

}  // namespace sbx
