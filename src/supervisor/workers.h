#pragma once

#include <linux/seccomp.h>

#include <atomic>
#include <functional>
#include <mutex>

#include "supervisor/wake_ups.h"

namespace sbx {

// The threads that receive trapped calls and answer them. There is one, and more only while several callers are busy.
// It must live until the process exits.
class Workers {
 public:
  enum class Callers : uint8_t { one, several };
  using Answer = std::function<void(seccomp_notif&, Callers)>;

  Workers(int listener, unsigned most_threads, Answer answer)
      : listener_(listener), most_threads_(most_threads), answer_(std::move(answer)) {}

  // False if there is no room for a thread. The new one inherits the caller's signal mask.
  bool start_thread();

 private:
  void work();
  bool receive(seccomp_notif& notice) const;
  void count_caller(uint32_t thread);

  int listener_;
  unsigned most_threads_;
  Answer answer_;
  std::atomic<unsigned> threads_ = 0;
  std::atomic<unsigned> ready_ = 0;  // those of them that have no call
  std::atomic<Callers> callers_ = Callers::one;

  std::mutex receiving_;  // the kernel would wake every thread that waits for a call, so only one does
  uint32_t last_caller_ = 0;
  int alternation_ = 0;  // rises when the caller changes, and sinks while it stays
  WakeUps wake_ups_{listener_};
};

}  // namespace sbx
