#include "supervisor/files/agent_steps.h"

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "supervisor/turns.h"

namespace sbx {
namespace {

std::string command_line_of(pid_t pid) {
  const std::string words = read_file(AT_FDCWD, process_path(pid, "cmdline"), 8 << 20).value_or({});
  Strings argv;
  for (const std::string_view word : split(words, '\0')) argv.emplace_back(word);
  const bool is_shell_text = argv.size() >= 3 && argv[1].starts_with('-') && argv[1].ends_with('c');
  return (is_shell_text ? argv.back() : shell_line(argv)).substr(0, journal::longest_command);
}

}  // namespace

pid_t AgentSteps::author_of(pid_t thread) const {
  if (subtrees_.current().is_root()) return agent;
  const Subtree* commands = subtrees_.current().levels().front();
  pid_t top = thread;
  for (pid_t above = top; commands->holds(above); above = process_info(above).value_or(ProcessInfo{}).parent)
    top = above;
  const std::string status = read_file(AT_FDCWD, process_path(top, "status"), 1 << 20).value_or({});
  return parse_number<pid_t>(proc_field(status, "Tgid")).value_or(top);
}

bool AgentSteps::author_has_ended() const {
  return author_ != agent && process_info(author_.value_or(0)).value_or(ProcessInfo{'Z'}).state == 'Z';
}

// The monitor compares the step with the tree, so the next change must not come first.
void AgentSteps::end() {
  journal_.end_step(Journaling::Wait::for_number);
  author_.reset();
  threads_.clear();
}

void AgentSteps::before(const Change& change) {
  const pid_t thread = subtrees_.caller();
  if (!subtrees_.given_policy().agent || thread == 0 || !journal_.may_record(change)) return;
  const bool is_by_agent = subtrees_.current().is_root();
  if (!threads_.contains(thread) || !author_ || is_by_agent != (author_ == agent) || !journal_.has_step()) {
    require_alone();
    const pid_t author = author_of(thread);
    const bool is_busy = author_ != agent && !has_paused() && !author_has_ended();
    if (author_ && author_ != author && !is_busy) end();
    if (!author_ || !journal_.has_step()) {
      author_ = author;
      journal_.name_step(author == agent ? "" : command_line_of(author));
    }
    constexpr size_t most_remembered = 256;
    if (threads_.size() == most_remembered) threads_.clear();
    threads_.insert(thread);
  }
  last_change_ = Clock::now();
}

void AgentSteps::tidy() {
  if (author_ && (author_ == agent ? has_paused() : author_has_ended())) end();
}

}  // namespace sbx
