#include "brokers/git/common/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/failure.h"

namespace sbx::git {

Program::Program(Command command) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = 0;
  int number = 0;
  for (const int descriptor : {command.input, command.output, command.errors, command.channel}) {
    if (error == 0 && descriptor >= 0) error = ::posix_spawn_file_actions_adddup2(&actions, descriptor, number);
    if (error == 0 && descriptor < 0 && number <= STDERR_FILENO) {
      error = ::posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_RDWR, 0);
    }
    ++number;
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  Strings variables = assignments(command.environment);
  if (error == 0) {
    error = ::posix_spawnp(&pid_, command.argv.front().c_str(), &actions, &attributes, c_array(command.argv).data(),
                           c_array(variables).data());
  }
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Failure("cannot start " + command.argv.front() + ": " + error_text(error));
}

Program::~Program() {
  if (pid_ == 0) return;
  ::kill(-pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

bool Program::finish(const Patience& patience) {
  if (patience.client >= 0 || patience.deadline) {
    const Fd ending(check(::syscall(SYS_pidfd_open, pid_, 0), "watch a program"));
    patience.wait_for(ending.get(), POLLIN);
  }
  int status = 0;
  const pid_t pid = std::exchange(pid_, 0);
  return TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) == pid && status == 0;
}

std::optional<std::string> output_of(Command command, const Patience& patience) {
  constexpr size_t longest = 16 << 20;
  Pipe pipe;
  command.output = pipe.to.get();
  Program program(std::move(command));
  pipe.to.reset();
  std::string output = Stream(std::move(pipe.from), patience).read_to_end(longest);
  return program.finish(patience) ? std::optional(std::move(output)) : std::nullopt;
}

std::string first_line(std::string_view text) { return std::string(text.substr(0, text.find('\n'))); }

}  // namespace sbx::git
