#include "supervisor/processes/exec_guard.h"

#include <poll.h>
#include <sys/syscall.h>

#include <atomic>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "protocol/supervisor.h"
#include "rules/decide.h"
#include "rules/strictness.h"
#include "supervisor/files/lookup.h"

namespace sbx {
namespace {

Result<Strings> read_arguments(Call& call, uint64_t list) {
  constexpr size_t longest_word = 128 << 10;  // the kernel's own limits
  constexpr size_t most_bytes = 6 << 20;
  Strings argv;
  for (size_t bytes = 0; list != 0; list += sizeof list) {
    const Result<uint64_t> address = call.object<uint64_t>(list);
    if (!address) return address.error();
    if (*address == 0) break;
    Result<std::string> word = call.text(*address, longest_word);
    if (!word) return word.failed_with(ENAMETOOLONG) ? Errno{E2BIG} : word.error();
    bytes += word->size() + 1 + sizeof list;
    if (bytes > most_bytes) return Errno{E2BIG};
    argv.push_back(std::move(*word));
  }
  if (argv.empty()) argv.emplace_back();
  return argv;
}

// The path that the call gives, and the one that it leads to. An error if nothing there can be run, so that a search
// along PATH raises no question.
Result<Strings> program_names(Call& call) {
  const bool is_at = call.number() == SYS_execveat;
  const int directory = is_at ? call.integer(0) : AT_FDCWD;
  const Result<std::string> given = call.text(call.argument(is_at ? 1 : 0), PATH_MAX);
  if (!given) return given.error();
  const bool is_descriptor = is_at && given->empty() && (call.integer(4) & AT_EMPTY_PATH) != 0;
  Lookup lookup(call);
  Status found = is_descriptor ? lookup.to_descriptor(directory) : lookup.to_entry(directory, *given);
  if (found && !is_descriptor) found = lookup.to_file(Follow::yes);
  if (!found) return found.error();
  const mode_t mode = lookup.entry.info.st_mode;
  if (!S_ISREG(mode) || (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0) return Errno{EACCES};
  return Strings{is_descriptor ? lookup.entry.path : *given, lookup.entry.path};
}

// Not EACCES, after which execvp would try the next folder of PATH.
Errno refuse(const Channel& monitor, const Strings& argv, const std::string& reason) {
  monitor.send(ToMonitor::denial, wire::encode(Denial{"exec", shell_line(argv).substr(0, PATH_MAX), reason}));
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
  const CommandRule* strictest = strictest_rule(policy_.commands, argv);
  for (const std::string& name : names) {
    argv.front() = name;
    const CommandRule* rule = strictest_rule(policy_.commands, argv);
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

Reply ExecGuard::answer(Call& call) {
  const Result<Strings> names = program_names(call);
  if (!names) return names.error();
  Result<Strings> argv = read_arguments(call, call.argument(call.number() == SYS_execveat ? 2 : 1));
  if (!argv) return argv.error();
  CommandVerdict verdict = judge(*names, *argv);
  const bool is_untrusted = resources_.work.judges_shell_commands && is_shell_command(call, names->back(), *argv) &&
                            verdict.ruling == Ruling::allow;
  if (is_untrusted) {
    Strings by_path = *argv;
    by_path.front() = names->front();
    verdict = judge_command(policy_, by_path);
  }
  if (verdict.ruling == Ruling::allow) return Reply::proceed(Because::nothing_rests_on_it);
  // A person is shown the program that would run, not the name that it is given.
  if (base_name(argv->front()) != base_name(names->front())) argv->front() = names->front();
  if (verdict.ruling == Ruling::forbid) return refuse(monitor_, *argv, verdict.reason);
  return ask(call, is_untrusted ? Request::shell_command : Request::exec, std::move(*argv), verdict.reason);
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
