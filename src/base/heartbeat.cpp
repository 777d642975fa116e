#include "base/heartbeat.h"

#include <unistd.h>

#include <atomic>

#include "base/failure.h"

namespace sbx {
namespace {

// The signal could carry this pointer, but another process can forge what a signal carries.
std::atomic<const std::function<void()>*> current_callback;  // NOLINT(*-non-const-global-variables)

void beat(int /*signal*/) {
  const int saved = errno;
  if (const auto* const callback = current_callback.load(); callback != nullptr && *callback) (*callback)();
  errno = saved;
}

}  // namespace

void change_signal_mask(int how, int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::pthread_sigmask(how, &only, nullptr);
}

Heartbeat::Heartbeat(std::chrono::milliseconds period, std::function<void()> on_beat) : on_beat_(std::move(on_beat)) {
  sigevent event{.sigev_signo = signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = ::gettid();
  check(::timer_create(CLOCK_MONOTONIC, &event, &timer_), "make a timer, which counts toward ulimit -i");
  current_callback = &on_beat_;
  struct sigaction action {};
  action.sa_handler = beat;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
  change_signal_mask(SIG_UNBLOCK, signal);
  set_period(period);
}

Heartbeat::~Heartbeat() {
  change_signal_mask(SIG_BLOCK, signal);
  ::timer_delete(timer_);
  current_callback = nullptr;
}

void Heartbeat::set_period(std::chrono::milliseconds period) const {
  const timespec each{period.count() / 1000, period.count() % 1000 * 1'000'000};
  const itimerspec setting{each, each};
  ::timer_settime(timer_, 0, &setting, nullptr);
}

}  // namespace sbx
