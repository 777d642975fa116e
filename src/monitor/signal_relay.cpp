#include "monitor/signal_relay.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "base/files.h"
#include "monitor/watchdog.h"
#include "protocol/supervisor.h"

namespace sbx {
namespace {

Fd foreground_terminal() {
  Result<Fd> terminal = open_at(AT_FDCWD, "/dev/tty", O_RDONLY | O_NONBLOCK);
  return terminal && ::tcgetpgrp(terminal->get()) == ::getpgrp() ? std::move(*terminal) : Fd();
}

}  // namespace

// With SIGCHLD ignored, no child's status could be had.
SignalRelay::SignalRelay(std::function<void(int)> too_late)
    : too_late_(std::move(too_late)),
      original_child_action_(::signal(SIGCHLD, SIG_DFL)),
      terminal_(foreground_terminal()) {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &original_mask_);
  sigdelset(&all, SIGCHLD);
  sigdelset(&all, SIGPIPE);
  sigdelset(&all, Heartbeat::signal);
  pending_ = Fd(check(::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
}

SignalRelay::~SignalRelay() {
  // What came too late for the command must not end sbx before it has reported.
  signalfd_siginfo late{};
  while (::read(pending_.get(), &late, sizeof late) > 0) {
    if (const auto signal = static_cast<int>(late.ssi_signo); too_late_ && asks_to_stop(signal)) too_late_(signal);
  }
  const timespec now{};
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::sigtimedwait(&broken_pipe, nullptr, &now);
  sigdelset(&original_mask_, Heartbeat::signal);  // a watchdog outlives this
  restore();
}

void SignalRelay::restore() const {
  std::ignore = ::signal(SIGCHLD, original_child_action_);
  ::pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

int SignalRelay::pass_on(const Channel& supervisor, ToSupervisor to_stop) const {
  int stop_signal = 0;
  signalfd_siginfo arrived{};
  while (::read(pending_.get(), &arrived, sizeof arrived) > 0) {
    const auto signal = static_cast<int>(arrived.ssi_signo);
    // The terminal signals the whole group, so the command has its own. Only a hangup goes to the leader alone.
    const bool from_terminal = arrived.ssi_code == SI_KERNEL && signal != SIGHUP && signal != SIGALRM;
    if (from_terminal || (signal == SIGCONT && arrived.ssi_code > 0)) continue;
    supervisor.send(asks_to_stop(signal) ? to_stop : ToSupervisor::pass_on, wire::encode(signal));
    if (asks_to_stop(signal)) stop_signal = signal;
  }
  return stop_signal;
}

void SignalRelay::stop_too(int signal, const Channel& supervisor) const {
  if (!open_at(AT_FDCWD, "/dev/tty", O_RDONLY | O_NONBLOCK)) return;  // no job control, so nobody is watching for it
  // News from the supervisor wakes the monitor, in case the command is continued or ended behind its back.
  const int flags = ::fcntl(supervisor.get(), F_GETFL);
  ::fcntl(supervisor.get(), F_SETOWN, ::getpid());
  ::fcntl(supervisor.get(), F_SETSIG, SIGCONT);
  ::fcntl(supervisor.get(), F_SETFL, flags | O_ASYNC);
  sigset_t pending;
  ::sigpending(&pending);
  pollfd news{supervisor.get(), POLLIN, 0};
  if (sigismember(&pending, SIGCONT) == 0 && TEMP_FAILURE_RETRY(::poll(&news, 1, 0)) == 0) {
    ::kill(::getpid(), signal);
    change_signal_mask(SIG_UNBLOCK, signal);
    change_signal_mask(SIG_BLOCK, signal);
  }
  ::fcntl(supervisor.get(), F_SETFL, flags);
}

void SignalRelay::take_back_terminal() const {
  const pid_t holder = terminal_ ? ::tcgetpgrp(terminal_.get()) : -1;
  if (holder > 0 && ::kill(-holder, 0) < 0 && errno == ESRCH) ::tcsetpgrp(terminal_.get(), ::getpgrp());
}

}  // namespace sbx
