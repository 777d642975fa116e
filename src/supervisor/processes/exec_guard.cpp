#include "supervisor/processes/exec_guard.h"

#include <poll.h>

#include <atomic>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "protocol/supervisor.h"
#include "rules/decide.h"
#include "rules/strictness.h"

namespace sbx {
namespace {

Denial exec_denial(const Strings& argv, const std::string& reason) {
  return {"exec", shell_line(argv).substr(0, PATH_MAX), reason};
}

// Not EACCES, after which execvp would try the next folder of PATH.
Errno refuse(const Channel& monitor, const Strings& argv, const std::string& reason) {
  monitor.send(ToMonitor::denial, wire::encode(exec_denial(argv, reason)));
  return Errno{EPERM};
}

}  // namespace

struct ExecGuard::Pending {
  enum class State : uint8_t { open, granted, refused };

  Pending(CommandRequest asked, Channel to_monitor)
      : command_request(std::move(asked)), channel(std::move(to_monitor)) {}

  CommandRequest command_request;
  Channel channel;
  std::atomic<State> state = State::open;

  // On a thread of its own.
  Reply wait(const Channel& monitor) {
    pollfd news{channel.get(), POLLIN, 0};
    if (::poll(&news, 1, -1) < 0) return Errno::last();
    const std::optional<Message> reply = channel.receive();
    state = reply && reply->is(RequestStatus::granted) ? State::granted : State::refused;
    if (state == State::granted) return Reply::proceed(Because::nothing_rests_on_it);
    return refuse(monitor, command_request.argv,
                  command_request.reason + " (" + (reply ? reply->body : "not approved") + ')');
  }
};

// A rule may name the program by any of its names. `argv[0]` is one, since some programs act on it.
CommandVerdict ExecGuard::judge(const Strings& names, Strings argv) const {
  const CommandRule* strictest = strictest_rule(subtrees_.current().policy().commands, argv);
  for (const std::string& name : names) {
    argv.front() = name;
    const CommandRule* rule = strictest_rule(subtrees_.current().policy().commands, argv);
    if (rule != nullptr && (strictest == nullptr || is_stricter(rule->ruling, strictest->ruling))) strictest = rule;
  }
  return strictest != nullptr ? verdict_of(*strictest) : CommandVerdict{};
}

// What an approved command starts in its turn is not asked about, just as in a run.
bool ExecGuard::is_shell_command(const Call& call, const std::string& program, const Strings& argv) {
  const std::string own = child_path(resources_.installation, "bin/sbx");
  const std::string caller = read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or(shell_);
  if (shell_.empty() && caller != own + "-shell") shell_ = caller;
  const std::string subcommand = argv.size() > 1 ? argv[1] : "";
  // The first has a question of its own, and the others are the hook meeting itself.
  const bool is_exempt =
      (program == own && subcommand == "escalate") ||
      (program == own + "-shell" && (subcommand == "init" || subcommand == "launched" || subcommand == "step"));
  return caller == shell_ && !is_exempt;
}

bool ExecGuard::is_agent_command(const Call& call) const {
  return read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or({}) ==
         child_path(resources_.installation, SBX_HELPER_DIR "/sbx-narrow");
}

Reply ExecGuard::answer(Call& call) {
  const Subtree& subtree = subtrees_.current();
  const Policy& policy = subtree.policy();
  const bool is_agent = agent_.is_agent(subtree);
  const bool judges_each =
      subtree.work().judges_shell_commands || (policy.agent && policy.approval.ask == Ask::untrusted);
  if (!is_agent && !judges_each && policy.commands.empty()) return Reply::proceed(Because::nothing_rests_on_it);
  Result<ExecRequest> request = read_exec_request(call);
  if (!request) return request.error();
  if (is_agent) return agent_.start_program(call, *request);

  const Strings names{request->given.empty() ? request->resolved : request->given, request->resolved};
  Strings& argv = request->argv;
  CommandVerdict verdict = judge(names, argv);
  const bool is_untrusted = judges_each &&
                            (policy.agent ? is_agent_command(call) : is_shell_command(call, names.back(), argv)) &&
                            verdict.ruling == Ruling::allow;
  if (is_untrusted) {
    Strings by_path = argv;
    by_path.front() = names.front();
    verdict = judge_command(policy, by_path);
  }
  if (verdict.ruling == Ruling::allow) return Reply::proceed(Because::nothing_rests_on_it);
  // A person is shown the program that would run, not the name that it is given.
  if (base_name(argv.front()) != base_name(names.front())) argv.front() = names.front();
  if (verdict.ruling == Ruling::forbid) return Refusal(exec_denial(argv, verdict.reason), EPERM);
  return ask(call, is_untrusted && !policy.agent ? Request::shell_command : Request::exec, std::move(argv),
             verdict.reason);
}

Reply ExecGuard::ask(Call& call, Request request, Strings argv, const std::string& reason) {
  const CommandRequest command_request{std::move(argv), read_link(AT_FDCWD, call.link_of(AT_FDCWD)).value_or({}),
                                       reason};
  std::shared_ptr<Pending> pending = questions_[call.thread()];
  const bool is_repeat = pending && pending->command_request.fields() == command_request.fields();
  if (is_repeat && pending->state == Pending::State::refused) return Errno{EPERM};
  if (!is_repeat || pending->state == Pending::State::granted) {
    auto [ours, theirs] = Channel::make_pair();
    if (!ours.send(request, wire::encode(command_request)))
      return refuse(monitor_, command_request.argv, too_long_to_show);
    if (!monitor_.send(ToMonitor::exec_question, {}, {theirs.get()})) return Errno{EPERM};
    pending = questions_[call.thread()] = std::make_shared<Pending>(command_request, std::move(ours));
  }
  return Reply::later([this, pending] { return pending->wait(monitor_); });
}

void ExecGuard::tidy() {
  std::erase_if(questions_, [](const auto& present) {
    const auto& [thread, pending] = present;
    return !pending || pending->state != Pending::State::open ||
           process_info(thread).value_or(ProcessInfo{'Z'}).state == 'Z';
  });
}

}  // namespace sbx
