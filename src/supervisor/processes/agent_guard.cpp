#include "supervisor/processes/agent_guard.h"

#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "rules/changeable.h"
#include "rules/resolver.h"
#include "supervisor/processes/exec_redirect.h"

namespace sbx {
namespace {

Refusal refuse_to_start(const ExecRequest& request, Errno cause) {
  return {{.operation = "exec",
           .target = request.given,
           .rule = "it cannot be kept from the agent's own rights: " + error_text(cause.code),
           .notable = true},
          EPERM};
}

std::set<std::string> names_of_secrets(const FilePolicy& of_commands, const FileTree& of_agent) {
  std::set<std::string> names{"environ"};
  for (const FileRule& rule : of_commands.rules) {
    if (rule.effect != Effect::none || rule.kind != PathKind::credential || !rule.pattern.empty()) continue;
    const Effect effect = of_agent.match(rule.path, EmptyDisk()).effect();
    if (effect == Effect::none) continue;
    const Result<struct stat> file = stat_at(AT_FDCWD, rule.path);
    if (file ? !S_ISDIR(file->st_mode) : effect == Effect::write) names.insert(folded(base_name(rule.path)));
  }
  return names;
}

}  // namespace

Reply AgentGuard::expect_description() {
  if (!is_agent(subtrees_.current()) || description_ || commands_) return Errno{EPERM};
  auto [ours, theirs] = Channel::make_pair();
  if (::fcntl(ours.get(), F_SETFL, O_NONBLOCK) < 0) return Errno::last();
  description_ = std::move(ours);
  return Reply::handing_over(theirs.release(), O_CLOEXEC);
}

Status AgentGuard::receive_description() {
  std::optional<Message> message = description_ ? description_.receive() : std::nullopt;
  if (!message || message->descriptors.empty()) return Errno{EPROTO};
  Result<Fd> narrow = open_at(AT_FDCWD, child_path(resources_.installation, SBX_HELPER_DIR "/sbx-narrow"), O_RDONLY);
  if (!narrow) return narrow.error();
  auto commands = subtrees_.add_commands(wire::decode<AgentDescription>(message->body).commands);
  if (!commands) return commands.error();
  commands_ = std::move(*commands);
  commands_->entry_program = stat_at(narrow->get()).value_or({});
  setup_ = std::move(message->descriptors);
  narrow_ = std::move(*narrow);
  secret_names_ = names_of_secrets(subtrees_.given_policy().files, subtrees_.root()->own_tree());
  description_.close();
  return Done{};
}

bool AgentGuard::is_installed(const std::string& path) const {
  const std::optional<AgentPolicy>& agent = subtrees_.given_policy().agent;
  return path == first_program_ ||
         (agent && std::ranges::any_of(agent->installation, [&](const auto& top) { return is_within(path, top); }));
}

// PROGRAM ARGUMENTS, or INTERPRETER OPTIONS SCRIPT ARGUMENTS, with the arguments that the user gave.
bool AgentGuard::is_agent_again(const Call& call, const ExecRequest& request) const {
  const Strings& argv = request.argv;
  if (argv.size() <= arguments_.size() || !std::equal(arguments_.rbegin(), arguments_.rend(), argv.rbegin())) {
    return false;
  }
  const std::span start = std::span(argv).first(argv.size() - arguments_.size());
  if (start.size() == 1) return is_installed(request.resolved);

  const std::optional<AgentPolicy>& agent = subtrees_.given_policy().agent;
  const auto is_known_option = [&](const std::string& word) {
    return agent && std::ranges::any_of(agent->interpreter_options,
                                        [&](const std::string& pattern) { return matches_wildcard(pattern, word); });
  };
  const bool is_same_interpreter =
      read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or({}) == request.resolved;
  const std::string directory = call.files().link_text(AT_FDCWD).value_or("/");
  return (is_same_interpreter || call.process() == first_process_) &&
         std::ranges::all_of(start.subspan(1, start.size() - 2), is_known_option) &&
         is_installed(Resolver().resolve(directory, start.back()).path);
}

// PROGRAM OPTION ...: the agent's own code, which only prepares a process and then runs a command in it. That exec has
// the command's real variables.
bool AgentGuard::is_launcher(const ExecRequest& request) const {
  const std::optional<AgentPolicy>& agent = subtrees_.given_policy().agent;
  return agent && request.argv.size() > 1 && contains(agent->launcher_options, request.argv[1]) &&
         is_installed(request.resolved);
}

// `env` and wrapper scripts look for the interpreter on PATH, which often has a folder that commands can write.
bool AgentGuard::may_be_planted(const Call& call, const ExecRequest& request) const {
  const std::string running = read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or({});
  if (request.resolved == running || is_installed(request.resolved)) return false;
  const std::string directory = call.files().link_text(AT_FDCWD).value_or("/");
  const std::string path = request.given.starts_with('/') ? request.given : child_path(directory, request.given);
  return sandbox_can_change(path, commands_->own_policy(), commands_->own_tree());
}

Reply AgentGuard::start_program(const Call& call, const ExecRequest& request) {
  if (!commands_) {
    if (const Status received = receive_description(); !received) return refuse_to_start(request, received.error());
    first_process_ = call.process();
    first_program_ = request.resolved;
    arguments_.assign(request.argv.begin() + 1, request.argv.end());
    return Reply::proceed(Because::agent_is_trusted);
  }
  if (same_file(request.file, stat_at(narrow_.get()).value_or({})) || is_launcher(request)) {
    return Reply::proceed(Because::agent_is_trusted);
  }
  if (is_agent_again(call, request)) {
    if (!may_be_planted(call, request)) return Reply::proceed(Because::agent_is_trusted);
    // After EACCES the search goes on to the next folder of PATH.
    return Refusal({"exec", request.given, "a sandbox could have put it there, so it does not run the agent"}, EACCES);
  }
  const bool is_at = call.number() == SYS_execveat;
  // Such a path means something else once sbx-narrow is running.
  const bool is_by_descriptor = (is_at && call.integer(0) != AT_FDCWD) || request.given.empty() ||
                                is_within(request.given, "/proc") || is_within(request.given, "/dev");
  programs_[call.process()] = is_by_descriptor ? request.resolved : request.given;
  const Status redirected = redirect_exec(call, call.argument(is_at ? 1 : 0) + request.given.size(), narrow_.get());
  if (!redirected) return refuse_to_start(request, redirected.error());
  return Errno{ESRCH};  // nobody gets this, since the call has been answered
}

Reply AgentGuard::start_command(const Call& call) {
  const auto program = programs_.extract(call.process());
  if (!program || !call.is_waiting()) return Errno{ESRCH};
  auto [ours, theirs] = Channel::make_pair();
  std::vector<int> descriptors;
  for (const Fd& one : setup_) descriptors.push_back(one.get());
  if (later_ruleset_) descriptors.at(1) = later_ruleset_->get();
  if (!ours.send(AgentMessage::command, program.mapped(), descriptors)) return Errno::last();
  const auto entered = subtrees_.enter(commands_->mark(), call.thread());
  return entered ? Reply::handing_over(theirs.release(), O_CLOEXEC) : entered.error();
}

Objection AgentGuard::refuse_link(const std::string& path, const std::string& target) const {
  if (secret_names_.empty() || subtrees_.current().is_root()) return std::nullopt;
  for (const std::string_view name : split(target, '/')) {
    if (!secret_names_.contains(folded(name))) continue;
    return Denial{
        "write", path, "a link to a file called " + std::string(name) + " could show the model the agent's login",
        {},      true, true};
  }
  return std::nullopt;
}

void AgentGuard::tidy() {
  std::erase_if(programs_, [](const auto& present) { return !process_info(present.first); });
}

}  // namespace sbx
