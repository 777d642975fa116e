#include "monitor/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"

namespace sbx {
namespace {

using std::chrono::milliseconds;

// The first two add up to two seconds, and the grace is longer than the supervisor's own.
constexpr milliseconds idle_period{250};
constexpr milliseconds grace{1750};
constexpr milliseconds busy_period{20};

constexpr std::array stop_signals{SIGTERM, SIGHUP, SIGINT, SIGQUIT};

// One that the monitor has not got round to reading, or 0.
int unread_stop_signal() {
  sigset_t pending;
  ::sigpending(&pending);
  const auto* const found = std::ranges::find_if(
      stop_signals, [&](int signal) { return sigismember(&pending, signal) == 1 && asks_to_stop(signal); });
  return found == stop_signals.end() ? 0 : *found;
}

// Only the id of a child that has not been reaped is sure to mean the same process.
bool kill_child(pid_t pid) {
  siginfo_t info{};
  const bool is_alive = pid > 0 && ::waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
  return is_alive && ::kill(pid, SIGKILL) == 0;
}

}  // namespace

bool asks_to_stop(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_IGN && std::ranges::count(stop_signals, signal) > 0;
}

void Watchdog::start(std::optional<uint64_t> timeout_ms) {
  constexpr uint64_t century_ms = 3'155'760'000'000;  // the clock's range is about three
  heartbeat_.reset();
  time_is_up_ = timeout_ms ? Clock::now() + milliseconds(std::min(*timeout_ms, century_ms)) : never;
  grace_is_over_ = never;
  tree_must_end_ = command_has_ended_ = killed_supervisor_ = false;
  heartbeat_.emplace(idle_period, [this] { look(); });
}

void Watchdog::expect_end(int signal) {
  on_stop_signal(signal);
  tree_must_end_ = true;
}

void Watchdog::on_stop_signal(int signal) {
  Clock::time_point expected = never;
  if (!heartbeat_ || !grace_is_over_.compare_exchange_strong(expected, Clock::now() + grace)) return;
  cause_ = signal;
  heartbeat_->set_period(busy_period);
}

void Watchdog::look() {
  const Clock::time_point now = Clock::now();
  if (now >= time_is_up_.load()) expect_end(0);
  const int unread = unread_stop_signal();
  if (unread != 0) on_stop_signal(unread);  // it may be the terminal's, which the command is free to handle
  if (grace_is_over_.load() == never) return;
  if (supervisor_pid_ > 0) ::kill(supervisor_pid_, SIGCONT);
  if (now < grace_is_over_.load()) return;

  const bool run_must_end = tree_must_end_ || command_has_ended_;
  if (run_must_end && kill_child(supervisor_pid_)) killed_supervisor_ = true;
  if (run_must_end || unread != 0) {
    kill_child(helper_);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO, extra_stream_.load()}) drop_if_stalled(stream);
  }
  if (run_must_end) return;
  grace_is_over_ = never;
  heartbeat_->set_period(idle_period);
}

// The write that this signal has interrupted is restarted, and finds the null device.
void Watchdog::drop_if_stalled(int stream) {
  if (stream < 0 || has_room(stream)) return;
  ::fcntl(stream, F_DUPFD_CLOEXEC, 0);  // stays open: the last close of a socket can block, but not at exit
  const int null = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  ::dup2(null, stream);
  ::close(null);
  dropped_output_ = true;
}

}  // namespace sbx
