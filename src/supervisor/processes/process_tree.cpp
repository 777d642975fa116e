#include "supervisor/processes/process_tree.h"

#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "base/event_loop.h"
#include "base/files.h"
#include "base/processes.h"
#include "protocol/supervisor.h"
#include "supervisor/processes/memory_use.h"

namespace sbx {
namespace {

using std::chrono::milliseconds;

// Together these stay under two seconds.
constexpr milliseconds time_to_obey{1200};  // for the command, once told to stop
constexpr milliseconds time_to_finish{50};  // for what it leaves, such as the far end of a pipe
constexpr milliseconds time_to_leave{400};  // and after SIGTERM

class ProcessTree {
 public:
  ProcessTree(pid_t command, const ProcessPolicy& policy, Supervisor* supervisor, const Channel& monitor)
      : command_(command), policy_(policy), supervisor_(supervisor), monitor_(monitor) {}

  void run() {
    watch_events();
    reap();  // a SIGCHLD that came before its action was reset has been discarded
    while (command_ != 0 && !out_of_patience_) loop_.run_once();
    if (command_ != 0) kill_command();
    ending_.lingers = has_children_ && policy_.background == Background::keep && !is_stopping_;
    if (ending_.lingers) {
      report();
      while (has_children_ && !out_of_patience_) loop_.run_once();
    }
    end_the_rest();
    if (supervisor_ != nullptr) supervisor_->clean_up();
    report();
  }

 private:
  void watch_events() {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    children_ = Fd(check(::signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
    loop_.watch(children_.get(), [this] { reap(); });
    loop_.watch(monitor_.get(), [this] { obey(); });
    if (policy_.timeout_ms) {
      loop_.after(milliseconds(*policy_.timeout_ms), [this] {
        ending_.timed_out = true;
        stop(SIGTERM);
      });
    }
    if (policy_.max_memory) weigh_later(*policy_.max_memory);
    if (supervisor_ == nullptr) return;
    loop_.watch(supervisor_->arrivals(), [this] { supervisor_->drop_connected_sockets(); });
    tidy_later();
  }

  void weigh_later(uint64_t limit) {
    loop_.after(milliseconds(100), [this, limit] {
      if (!descendants_use_more_than(limit)) return weigh_later(limit);
      ending_.out_of_memory = out_of_patience_ = is_stopping_ = true;  // any grace would let it grow
    });
  }

  void tidy_later() {
    loop_.after(milliseconds(1000), [this] {
      supervisor_->tidy();
      tidy_later();
    });
  }

  void reap() {
    signalfd_siginfo ignored{};
    std::ignore = ::read(children_.get(), &ignored, sizeof ignored);
    int status = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
      if (WIFSTOPPED(status) && !contains(std::array{SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU}, WSTOPSIG(status))) {
        // It asked its parent to trace it, and so any signal looks like a stop.
        ::ptrace(PTRACE_DETACH, pid, 0, WSTOPSIG(status));
      } else if (pid == command_ && WIFSTOPPED(status)) {
        report_stop(WSTOPSIG(status));
      } else if (pid == command_) {
        ending_.wait_status = status;
        command_ = 0;
      }
    }
    has_children_ = pid == 0;
  }

  // A monitor that does not read must not keep the supervisor from its clock.
  void report_stop(int signal) {
    if (command_ == 0) return;
    if (!has_room(monitor_.get())) return loop_.after(milliseconds(50), [this, signal] { report_stop(signal); });
    monitor_.send(ToMonitor::stopped, wire::encode(signal));
  }

  void obey() {
    std::optional<Message> order = monitor_.receive();
    if (!order) {
      loop_.forget(monitor_.get());
      out_of_patience_ = is_stopping_ = true;
    } else if (order->is(ToSupervisor::stop)) {
      stop(wire::decode<int>(order->body));
    } else if (order->is(ToSupervisor::new_policy)) {
      take_policy(*order);
    } else if (command_ != 0) {
      ::kill(command_, wire::decode<int>(order->body));
    }
  }

  void take_policy(Message& order) {
    std::optional<LaterPolicy> later = receive_from_deputy(std::move(order.descriptors.at(0)));
    if (!later || supervisor_ == nullptr) return;
    if (order.descriptors.size() > 2) later->commands_ruleset = std::make_shared<Fd>(std::move(order.descriptors[2]));
    supervisor_->take_policy(std::move(*later), wire::decode<uint64_t>(order.body));
    Channel(std::move(order.descriptors.at(1))).send(0);
  }

  void stop(int signal) {
    if (command_ != 0) ::kill(command_, signal);
    if (command_ != 0) ::kill(command_, SIGCONT);
    if (!std::exchange(is_stopping_, true)) loop_.after(time_to_obey, [this] { out_of_patience_ = true; });
  }

  void kill_command() {
    ::kill(std::exchange(command_, 0), SIGKILL);
    ending_.wait_status = SIGKILL;
  }

  bool empties_within(milliseconds delay) {
    const auto deadline = EventLoop::Clock::now() + delay;
    loop_.after(delay, [] {});
    while (has_children_ && !out_of_patience_ && EventLoop::Clock::now() < deadline) loop_.run_once();
    return !has_children_;
  }

  void end_the_rest() {
    if (empties_within(time_to_finish)) return;
    ending_.ended_others = !is_stopping_;
    for (const pid_t child : children_of(::getpid())) ::kill(child, SIGTERM);
    if (!empties_within(time_to_leave)) kill_descendants();
  }

  void report() {
    if (supervisor_ != nullptr) supervisor_->report();
    ending_.was_stopped = is_stopping_;
    monitor_.send(ToMonitor::finished, wire::encode(ending_));
    ending_.lingers = false;
  }

  pid_t command_;  // 0 once it has ended
  const ProcessPolicy& policy_;
  Supervisor* supervisor_;
  const Channel& monitor_;
  EventLoop loop_;
  Fd children_;
  ExitReport ending_;
  bool has_children_ = true;
  bool is_stopping_ = false;
  bool out_of_patience_ = false;
};

}  // namespace

void tend_process_tree(pid_t command, const ProcessPolicy& policy, Supervisor* supervisor, const Channel& monitor) {
  try {
    ProcessTree(command, policy, supervisor, monitor).run();
  } catch (const std::exception& error) {
    kill_descendants();
    monitor.send(ToMonitor::failure, error.what());
  }
  // The descriptors that the monitor has yet to read would lose their paths with the sandbox's mounts.
  ::shutdown(monitor.get(), SHUT_WR);
  while (monitor.receive()) continue;
  ::_exit(0);
}

}  // namespace sbx
