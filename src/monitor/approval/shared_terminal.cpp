#include "monitor/approval/shared_terminal.h"

#include <termios.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <set>
#include <utility>

#include "base/files.h"
#include "base/processes.h"
#include "monitor/approval/prompt.h"

namespace sbx {
namespace {

// For each thread, its state's letter and how often it has left a processor. No thread runs without changing this.
using Activity = std::map<std::string, std::string>;

Activity activity_under(pid_t supervisor) {
  Activity activity;
  if (supervisor == 0) return activity;
  for (const pid_t pid : descendants_of(supervisor)) {
    for (const DirectoryEntry& thread : list_directory(AT_FDCWD, process_path(pid, "task")).value_or({})) {
      const std::string path = process_path(pid, "task/" + thread.name + "/status");
      const std::string status = read_file(AT_FDCWD, path, 1 << 20).value_or({});
      for (const char* key : {"State", "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"}) {
        activity[thread.name].append(proc_field(status, key)) += ' ';
      }
    }
  }
  return activity;
}

// A signal takes a while to stop a thread, and longer if the supervisor has to break off a call for it. One that waits
// in the kernel may never stop, so it is enough that it stays asleep. Nothing if the sandbox does not come to rest.
std::optional<Activity> activity_at_rest(pid_t supervisor, const Deadline& deadline) {
  constexpr int most_rounds = 500;
  constexpr int rounds_asleep = 25;
  constexpr std::chrono::milliseconds round_length{10};
  Activity last = activity_under(supervisor);
  for (int round = 0, unchanged = 0; round < most_rounds; ++round) {
    std::ignore = deadline.at_most(round_length).wait_for(-1);
    const Activity before = std::exchange(last, activity_under(supervisor));
    unchanged = last == before ? unchanged + 1 : 0;
    const auto all_are = [&](std::string_view states) {
      return std::ranges::all_of(last, [&](const auto& thread) { return contains(states, thread.second.front()); });
    };
    if ((unchanged > 0 && all_are("TtZ")) || (unchanged >= rounds_asleep && all_are("TtZSDI"))) return last;
  }
  return std::nullopt;
}

// Parents stop first and go on last, so that no shell sees its job stopped.
class Standstill {
 public:
  explicit Standstill(pid_t supervisor) {
    constexpr int most_rounds = 100;
    for (int round = 0; round < most_rounds && !is_complete_; ++round)
      is_complete_ = supervisor == 0 || !stop_more(supervisor);
  }
  Standstill(const Standstill&) = delete;
  Standstill& operator=(const Standstill&) = delete;
  ~Standstill() {
    std::for_each(stopped_.rbegin(), stopped_.rend(), [](pid_t pid) { ::kill(pid, SIGCONT); });
  }
  explicit operator bool() const { return is_complete_; }

 private:
  bool stop_more(pid_t supervisor) {
    const size_t known = seen_.size();
    for (const pid_t pid : descendants_of(supervisor)) {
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

bool is_ours(pid_t group, pid_t supervisor) {
  if (group == ::getpgrp()) return true;
  return supervisor != 0 &&
         std::ranges::any_of(descendants_of(supervisor), [&](pid_t pid) { return ::getpgid(pid) == group; });
}

}  // namespace

Fd shared_terminal(pid_t supervisor) {
  // An agent's commands have its terminal too, but write to pipes.
  const auto is_controlling = [](int stream) { return ::tcgetsid(stream) == ::getsid(0); };
  if (std::ranges::none_of(std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, is_controlling)) return {};
  Result<Fd> terminal = open_at(AT_FDCWD, "/dev/tty", O_RDWR | O_NONBLOCK);
  return terminal && is_ours(::tcgetpgrp(terminal->get()), supervisor) ? std::move(*terminal) : Fd();
}

Response ask_at_terminal(const Question& question, int terminal, pid_t supervisor, const Deadline& deadline) {
  const Standstill standstill(supervisor);
  const std::optional<Activity> at_rest = standstill ? activity_at_rest(supervisor, deadline) : std::nullopt;
  const pid_t foreground = ::tcgetpgrp(terminal);
  if (!at_rest || !is_ours(foreground, supervisor) || ::tcsetpgrp(terminal, ::getpgrp()) < 0) {
    return {Answer::no, "terminal", "the terminal could not be taken from the sandbox"};
  }
  const std::optional<Answer> answer = prompt(question, terminal, deadline);
  if (foreground != ::getpgrp()) ::tcsetpgrp(terminal, foreground);
  // A timer can wake a stopped process, which could then have drawn another question over this one.
  if (answer.value_or(Answer::no) != Answer::no && activity_under(supervisor) != *at_rest) {
    return {Answer::no, "terminal", "the sandbox ran while the question was shown; answer with `sbx approve`"};
  }
  return answer ? Response{*answer, "terminal"} : Response{Answer::no, "terminal", std::string(no_answer_in_time)};
}

}  // namespace sbx
