#include "approval/shared_terminal.h"

#include <termios.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "approval/prompt.h"
#include "base/files.h"
#include "base/processes.h"

namespace sbx {
namespace {

// Parents stop first and go on last, so that no shell sees its job stopped.
class Standstill {
 public:
  explicit Standstill(pid_t keeper) {
    constexpr int most_rounds = 100;
    for (int round = 0; round < most_rounds && !is_complete_; ++round) is_complete_ = keeper == 0 || !stop_more(keeper);
  }
  Standstill(const Standstill&) = delete;
  Standstill& operator=(const Standstill&) = delete;
  ~Standstill() {
    std::for_each(stopped_.rbegin(), stopped_.rend(), [](pid_t pid) { ::kill(pid, SIGCONT); });
  }
  explicit operator bool() const { return is_complete_; }

 private:
  bool stop_more(pid_t keeper) {
    const size_t known = seen_.size();
    for (const pid_t pid : descendants_of(keeper)) {
      if (!seen_.insert(pid).second || process_info(pid).value_or(ProcessInfo{}).state == 'T') continue;
      if (::kill(pid, SIGSTOP) == 0) stopped_.push_back(pid);
    }
    ::usleep(2000);  // a fork that was under way shows in the next round
    return seen_.size() > known;
  }

  std::set<pid_t> seen_;
  std::vector<pid_t> stopped_;
  bool is_complete_ = false;
};

bool is_ours(pid_t group, pid_t keeper) {
  if (group == ::getpgrp()) return true;
  return keeper != 0 && std::ranges::any_of(descendants_of(keeper), [&](pid_t pid) { return ::getpgid(pid) == group; });
}

}  // namespace

Fd shared_terminal(pid_t keeper) {
  // An agent's commands have its terminal too, but write to pipes.
  const auto is_controlling = [](int stream) { return ::tcgetsid(stream) == ::getsid(0); };
  if (std::ranges::none_of(std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, is_controlling)) return {};
  Result<Fd> terminal = open_at(AT_FDCWD, "/dev/tty", O_RDWR | O_NONBLOCK);
  return terminal && is_ours(::tcgetpgrp(terminal->get()), keeper) ? std::move(*terminal) : Fd();
}

Response ask_at_terminal(const Question& question, int terminal, pid_t keeper, const Patience& patience) {
  const Standstill standstill(keeper);
  const pid_t foreground = ::tcgetpgrp(terminal);
  if (!standstill || !is_ours(foreground, keeper) || ::tcsetpgrp(terminal, ::getpgrp()) < 0) {
    return {Answer::no, "terminal", "the terminal could not be taken from the sandbox"};
  }
  const std::optional<Answer> answer = prompt(question, terminal, patience);
  if (foreground != ::getpgrp()) ::tcsetpgrp(terminal, foreground);
  return answer ? Response{*answer, "terminal"} : Response{Answer::no, "terminal", std::string(no_answer_in_time)};
}

}  // namespace sbx
