#include "supervisor/processes/exec_redirect.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <chrono>
#include <csignal>

#include "base/processes.h"
#include "shim/registers.h"

// A seccomp listener cannot change a call, and the path may lie in memory that the caller shares with its parent. So
// the call is restarted with other registers. No access rests on this: the new call is trapped and judged again.
namespace sbx {
namespace {

constexpr Errno restart_call{513};  // the kernel's ERESTARTNOINTR

// Not by waitpid, which could take the exit status of the command itself.
Result<shim::Registers> registers_once_stopped(pid_t thread) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (true) {
    Result<shim::Registers> registers = shim::Registers::of(thread);
    if (registers || process_info(thread).value_or(ProcessInfo{'Z'}).state == 'Z') return registers;
    if (std::chrono::steady_clock::now() > deadline) {
      ::kill(thread, SIGKILL);  // it cannot be let go until it stops
      return registers;
    }
    ::usleep(10);
  }
}

}  // namespace

Status redirect_exec(const Call& call, uint64_t end_of_path, int program) {
  const pid_t thread = call.thread();
  const Result<int> number = call.inject(program, true);
  if (!number) return number.error();
  if (::ptrace(PTRACE_SEIZE, thread, 0, 0) < 0) return Errno::last();
  ::ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  Reply again = restart_call;
  call.answer(again);

  Result<shim::Registers> registers = registers_once_stopped(thread);
  if (!registers) return Done{};
  const size_t argv = call.number() == SYS_execveat ? 2 : 1;
  // Before Linux 5.19, a signal may have taken it elsewhere. It then comes back with the same call.
  if (registers->number() == static_cast<uint64_t>(call.number()) && registers->argument(argv) == call.argument(argv)) {
    registers->number() = SYS_execveat;
    registers->argument(0) = *number;
    registers->argument(1) = end_of_path;
    registers->argument(2) = call.argument(argv);
    registers->argument(3) = call.argument(argv + 1);
    registers->argument(4) = AT_EMPTY_PATH;
    std::ignore = registers->store(thread);
  }
  ::ptrace(PTRACE_DETACH, thread, 0, 0);
  return Done{};
}

}  // namespace sbx
