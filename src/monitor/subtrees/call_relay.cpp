#include "monitor/subtrees/call_relay.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <map>

#include "base/processes.h"
#include "base/wire.h"
#include "rules/trapped_calls.h"
#include "shim/registers.h"

namespace sbx {
namespace {

class Tracer {
 public:
  void run() {
    int status = 0;
    for (pid_t thread = 0; (thread = ::waitpid(-1, &status, __WALL)) > 0;) {
      if (WIFSTOPPED(status)) {
        resume(thread, status >> 16, WSTOPSIG(status));
      } else {
        saved_.erase(thread);
      }
    }
  }

 private:
  static pid_t other_thread(pid_t thread) {
    unsigned long other = 0;
    ::ptrace(PTRACE_GETEVENTMSG, thread, 0, &other);
    return static_cast<pid_t>(other);
  }

  void resume(pid_t thread, int event, int signal) {
    if (event == PTRACE_EVENT_SECCOMP) return mark(thread);
    if (event == PTRACE_EVENT_EXEC) saved_.erase(other_thread(thread));
    const bool has_forked = event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE;
    if (const auto own = saved_.find(thread); has_forked && own != saved_.end()) {
      // The child has the mark too. It may be waiting for this, or stop later.
      const pid_t child = other_thread(thread);
      saved_[child] = own->second;
      if (unmark(child)) ::ptrace(PTRACE_CONT, child, 0, 0);
    }
    if (!unmark(thread)) return;
    const bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    const bool is_signal = event == 0 && signal != (SIGTRAP | 0x80);
    ::ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, thread, 0, is_signal ? signal : 0);
  }

  void mark(pid_t thread) {
    Result<shim::Registers> registers = shim::Registers::of(thread);
    if (!registers) return;
    saved_[thread] = std::exchange(registers->argument(relay_argument), relay_mark);
    // A call that went on without its mark would not be judged.
    if (registers->store(thread)) ::ptrace(PTRACE_SYSCALL, thread, 0, 0);
  }

  // A program counts on the register after the call. False if the thread cannot go on yet.
  bool unmark(pid_t thread) {
    Result<shim::Registers> registers = shim::Registers::of(thread);
    if (!registers) return false;
    const auto value = saved_.extract(thread);
    if (registers->argument(relay_argument) != relay_mark) return true;
    if (!value) return false;
    registers->argument(relay_argument) = value.mapped();
    return static_cast<bool>(registers->store(thread));
  }

  std::map<pid_t, shim::Registers::Word> saved_;
};

[[noreturn]] void trace(const Channel& channel) {
  constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                           PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  ::setpgid(0, 0);
  close_descriptors_except({channel.get()});
  release_standard_streams();
  if (const std::optional<Message> request = channel.receive()) {
    const int error = ::ptrace(PTRACE_SEIZE, wire::decode<pid_t>(request->body), 0, options) < 0 ? errno : 0;
    channel.send(0, wire::encode(error));
    Tracer().run();
  }
  ::_exit(0);
}

}  // namespace

CallRelay::CallRelay() {
  auto [ours, theirs] = Channel::make_pair();
  tracer_ = check(::fork(), "start the tracer");
  if (tracer_ == 0) trace(theirs);
  channel_ = std::move(ours);
}

void CallRelay::attach() const {
  ::prctl(PR_SET_PTRACER, tracer_);  // for Yama, where the host has it
  channel_.send(0, wire::encode(::getpid()));
  const std::optional<Message> answer = channel_.receive();
  if (const int error = answer ? wire::decode<int>(answer->body) : EPIPE; error != 0) {
    throw Failure("cannot enforce this policy inside the enclosing sandbox without ptrace: " + error_text(error) +
                  "; give its rules to the outer sbx");
  }
}

}  // namespace sbx
