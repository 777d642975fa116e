#pragma once

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <tuple>

#include "base/query.h"
#include "base/shortage.h"
#include "shim/confine.h"
#include "shim/packets.h"

// The one sequence by which a sandbox starts, for `sbx run` and for a hooked shell alike. It runs between fork and
// exec, and inside bash and zsh, so it allocates nothing and uses only what every C library has.
//
// The monitor's child takes the supervisor's Landlock rules and forks. The parent execs the supervisor, and the child
// takes the command's rules. So the supervisor is an ancestor, as Yama demands, and its Landlock domain encloses the
// command's, or it could not read the command's memory.
namespace sbx::shim {

// The descriptors are the Start's to close.
struct StartPlan {
  int monitor = -1;  // but for this one
  int supervisor_program = -1;
  int supervisor_ruleset = -1, command_ruleset = -1;  // -1 for none
  sock_fprog filter{};                                // empty if nothing is to be confined
  bool supervised = false;
  uint32_t kept_capabilities = 0;
  const char* directory = nullptr;  // to enter, if any
};

// "cannot ACTION", for the reason in errno. Whoever gets one must tell the monitor and exit.
struct StartFailure {
  const char* action = nullptr;
  bool rules_out_supervisor = false;  // this host has none, so another plan may work

  explicit operator bool() const { return action != nullptr; }
};

class Start {
 public:
  // Every signal must be blocked. Returns in the child, which is not confined yet, and in the parent only on failure.
  StartFailure leave_supervisor_behind(const StartPlan& plan) {
    plan_ = plan;
    if (::prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) return {"become a subreaper"};
    if (is_confining() && !succeeded(confine({plan.kept_capabilities, plan.supervisor_ruleset}))) {
      return {"confine the supervisor"};
    }
    if (plan.supervisor_ruleset >= 0) ::close(plan.supervisor_ruleset);
    if (plan.directory != nullptr && ::chdir(plan.directory) < 0)
      return {"enter the current directory inside the sandbox"};

    std::array<int, 2> ends{};
    if (!make_pair(ends)) return {"make a socket pair"};
    const pid_t child = ::fork();
    if (child < 0) return {"start the command"};
    if (child > 0) return become_supervisor(child, ends[0]);
    ::close(ends[0]);
    ::close(plan.supervisor_program);
    supervisor_ = ends[1];
    ::prctl(PR_SET_DUMPABLE, 1);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    return {};
  }

  // In that child.
  [[nodiscard]] StartFailure confine_command() const {
    Applied applied;
    if (is_confining()) {
      applied = confine({plan_.kept_capabilities, plan_.command_ruleset, plan_.filter, plan_.supervised});
    }
    if (!succeeded(applied)) {
      const bool lacks_listener = plan_.supervised && applied.step == Applied::Step::seccomp;
      return lacks_listener ? no_supervisor("install a seccomp listener") : StartFailure{action_of(applied)};
    }
    if (plan_.command_ruleset >= 0) ::close(plan_.command_ruleset);

    uint8_t kind = 0;
    iovec part{&kind, 1};
    const bool is_sent = send(supervisor_, {&part, 1}, applied.listener);
    if (applied.listener >= 0) ::close(applied.listener);
    // Until it answers, the parent may still be a copy of this process, secrets and all.
    if (!is_sent || !receive_byte(supervisor_)) return {"reach the supervisor"};
    ::close(supervisor_);
    if (plan_.supervised && query_sandbox(Query::handshake, this) != 0)
      return no_supervisor("read the command's memory");
    return {};
  }

 private:
  [[nodiscard]] bool is_confining() const { return plan_.filter.len > 0; }

  static bool succeeded(const Applied& applied) {
    errno = applied.error;
    return applied.error == 0;
  }

  // A limit that is too low is no reason to go on without a supervisor.
  static StartFailure no_supervisor(const char* action) { return {action, !is_shortage(errno)}; }

  [[nodiscard]] StartFailure become_supervisor(pid_t command, int to_command) const {
    std::array<char, 16> number{};
    std::ignore = ::snprintf(number.data(), number.size(), "%d", command);
    const std::array<const char*, 3> arguments{"sbx-supervisor", number.data()};
    const std::array<const char*, 1> no_variables{};
    const int program = moved_up(plan_.supervisor_program);
    const int monitor = ::fcntl(plan_.monitor, F_DUPFD_CLOEXEC, command_channel + 1);
    if (program < 0 || monitor < 0) return {"start the supervisor"};
    if (::dup2(monitor, monitor_channel) >= 0 && ::dup2(to_command, command_channel) >= 0) {
      ::syscall(SYS_execveat, program, "", arguments.data(), no_variables.data(), AT_EMPTY_PATH);
    }
    const int error = errno;
    ::dup2(monitor, plan_.monitor);
    errno = error;
    return {"start the supervisor"};
  }

  StartPlan plan_;
  int supervisor_ = -1;
};

}  // namespace sbx::shim
