#include "approval/visitors.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>

#include "approval/outside.h"
#include "base/files.h"
#include "policy/commands.h"

namespace sbx {
namespace {

constexpr size_t most_visits = 64;  // each holds up to five descriptors
constexpr size_t longest_reason = 1000;

// Nothing unless it is well formed. A word with a NUL would run as less than was shown.
std::optional<Plea> read_plea(const std::string& body) {
  try {
    Plea plea = wire::decode<Plea>(body);
    const auto has_nul = [](const std::string& word) { return contains(word, '\0'); };
    if (plea.argv.empty() || std::ranges::any_of(plea.argv, has_nul) || !plea.cwd.starts_with('/')) return std::nullopt;
    plea.reason.resize(std::min(plea.reason.size(), longest_reason));
    return plea;
  } catch (const Failure&) {
    return std::nullopt;
  }
}

// The last close of a socket with unsent data waits for as long as its SO_LINGER says.
void stop_lingering(const std::vector<Fd>& descriptors) {
  const linger never{};
  for (const Fd& descriptor : descriptors) ::setsockopt(descriptor.get(), SOL_SOCKET, SO_LINGER, &never, sizeof never);
}

// Empty if it may be asked about.
std::string why_it_may_not_leave(const Policy& policy, const Strings& argv) {
  if (!policy.approval.may_leave) return "the requirements let nothing run outside the sandbox";
  const CommandVerdict verdict = foresee_command(policy, argv);
  return verdict.ruling == Ruling::forbid ? "forbidden: " + verdict.reason : "";
}

}  // namespace

void Visitors::receive(Channel channel, Sender sender) {
  std::erase_if(helpers_, [](pid_t helper) { return ::waitpid(helper, nullptr, WNOHANG) != 0; });
  if (::fcntl(channel.get(), F_SETFL, O_NONBLOCK) < 0) return;
  if (visits_.size() + helpers_.size() >= most_visits) {
    channel.send(Progress::refused, "too many requests are open at once");
    return;
  }
  const Id id = ++last_id_;
  loop_.watch(channel.get(), [this, id] { hear(id); });
  visits_[id].sender = sender;
  visits_[id].channel = std::move(channel);
}

void Visitors::hear(Id id) {
  const Visit& visit = visits_.at(id);
  if (visit.ticket) return forget(id);  // it has left, or speaks out of turn
  std::optional<Message> message = visit.channel.receive();
  if (message) stop_lingering(message->descriptors);
  const std::optional<Plea> plea = message ? read_plea(message->body) : std::nullopt;
  if (plea && visit.sender == Sender::supervisor) {
    if (message->is(Request::shell_command) && shell_is_approved_) return dismiss(id, Progress::granted);
    if (message->is(Request::exec) || message->is(Request::shell_command)) return consider_exec(id, *plea);
  }
  if (plea && message->is(Request::escalate) && message->descriptors.size() == 3) {
    return consider_escalation(id, *plea, std::move(message->descriptors));
  }
  dismiss(id, Progress::refused, "the request is malformed");
}

void Visitors::consider_exec(Id id, const Plea& plea) {
  if (std::exchange(approved_exec_, {}) == plea.argv) return dismiss(id, Progress::granted);
  visits_.at(id).ticket =
      approvals_.ask({Topic::exec, plea.argv, plea.cwd, plea.reason}, [this, id](const Response& response) {
        dismiss(id, response.is_yes() ? Progress::granted : Progress::refused, response.explanation());
      });
}

void Visitors::consider_escalation(Id id, const Plea& plea, std::vector<Fd> streams) {
  Question question{Topic::escalate, plea.argv, plea.cwd, plea.reason};
  if (const std::string why = why_it_may_not_leave(policy_, plea.argv); !why.empty()) {
    approvals_.log_refusal(question, why);
    return dismiss(id, Progress::refused, why);
  }
  // The command starts in the very directory that is shown, whatever happens to the names on the way.
  Result<Fd> directory = open_without_links(AT_FDCWD, plea.cwd, O_PATH | O_DIRECTORY);
  if (!directory || read_link(AT_FDCWD, descriptor_path(directory->get())).value_or({}) != plea.cwd) {
    return dismiss(id, Progress::refused, "the current directory does not exist outside the sandbox");
  }
  Environment environment = trusted_environment(policy_, outside_);
  environment["PWD"] = plea.cwd;
  const std::optional<std::string> program = find_program(plea.argv.front(), plea.cwd, environment);
  if (!program) {
    return dismiss(id, Progress::not_found,
                   "cannot run " + shell_quote(plea.argv.front()) + ": not found in the PATH outside; give its path");
  }
  question.program = *program;
  question.program_is_writable = sandbox_can_change(*program, policy_);

  Visit& visit = visits_.at(id);
  visit.escalation = {question, std::move(environment), std::move(*directory), std::move(streams)};
  visit.ticket = approvals_.ask(std::move(question), [this, id](const Response& response) {
    response.is_yes() ? escalate(id) : dismiss(id, Progress::refused, response.explanation());
  });
}

void Visitors::escalate(Id id) {
  if (!visits_.contains(id)) return;
  const Visit& visit = visits_.at(id);
  std::vector<int> kept{visit.channel.get(), visit.escalation.directory.get()};
  for (const Fd& stream : visit.escalation.streams) kept.push_back(stream.get());
  const Background background = policy_.process.background.value_or(Background::end);
  const Result<pid_t> helper = fork_helper(kept, [&] { run_escalated(visit.escalation, visit.channel, background); });
  if (!helper) return dismiss(id, Progress::refused, "cannot start it: " + error_text(helper.error().code));
  helpers_.push_back(*helper);
  forget(id);
}

void Visitors::dismiss(Id id, Progress progress, const std::string& why) {
  if (!visits_.contains(id)) return;
  visits_.at(id).channel.send(progress, why);
  forget(id);
}

void Visitors::forget(Id id) {
  const Visit visit = std::move(visits_.extract(id).mapped());
  loop_.forget(visit.channel.get());
  stop_lingering(visit.escalation.streams);  // the visitor may have set it again
  if (visit.ticket) approvals_.withdraw(*visit.ticket);
}

}  // namespace sbx
