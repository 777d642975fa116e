#include "monitor/approval/request_server.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/files.h"
#include "monitor/approval/outside.h"
#include "monitor/journal_requests.h"
#include "rules/commands.h"
#include "shim/confine.h"

namespace sbx {
namespace {

constexpr size_t most_clients = 64;  // each holds up to five descriptors
constexpr size_t longest_reason = 1000;

// Nothing unless it is well formed. A word with a NUL would run as less than was shown.
std::optional<CommandRequest> read_command_request(const std::string& body) {
  try {
    CommandRequest request = wire::decode<CommandRequest>(body);
    const auto has_nul = [](const std::string& word) { return contains(word, '\0'); };
    if (request.argv.empty() || std::ranges::any_of(request.argv, has_nul) || !request.cwd.starts_with('/'))
      return std::nullopt;
    request.reason.resize(std::min(request.reason.size(), longest_reason));
    return request;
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

void RequestServer::receive(Channel channel, Sender sender, ClientRights rights) {
  std::erase_if(helpers_, [](pid_t helper) { return ::waitpid(helper, nullptr, WNOHANG) != 0; });
  if (::fcntl(channel.get(), F_SETFL, O_NONBLOCK) < 0) return;
  if (clients_.size() + helpers_.size() >= most_clients) {
    channel.send(RequestStatus::refused, "too many requests are open at once");
    return;
  }
  const Id id = ++last_id_;
  loop_.watch(channel.get(), [this, id] { hear(id); });
  clients_[id].sender = sender;
  clients_[id].rights = std::move(rights);
  clients_[id].channel = std::move(channel);
}

void RequestServer::hear(Id id) {
  const Client& client = clients_.at(id);
  if (client.ticket) return forget(id);  // it has left, or speaks out of turn
  std::optional<Message> message = client.channel.receive();
  if (message) stop_lingering(message->descriptors);
  if (message && message->is(Request::git)) {
    git_.serve(client.channel, client.rights);
    return forget(id);
  }
  if (message && message->is(Request::journal) && !client.rights.reads_journal) {
    return dismiss(id, RequestStatus::refused, "this nested sandbox hides files that the journal may hold");
  }
  if (message && message->is(Request::escalate) && !client.rights.may_ask) {
    return dismiss(id, RequestStatus::refused, "this nested sandbox lets nothing run outside");
  }
  if (message && message->is(Request::journal)) return serve_journal(id, message->body);
  const std::optional<CommandRequest> request = message ? read_command_request(message->body) : std::nullopt;
  if (request && client.sender == Sender::supervisor) {
    if (message->is(Request::shell_command) && shell_is_approved_) return dismiss(id, RequestStatus::granted);
    if (message->is(Request::exec) || message->is(Request::shell_command)) return consider_exec(id, *request);
  }
  if (request && message->is(Request::escalate) && message->descriptors.size() == 3) {
    return consider_escalation(id, *request, std::move(message->descriptors));
  }
  dismiss(id, RequestStatus::refused, "the request is malformed");
}

void RequestServer::consider_exec(Id id, const CommandRequest& request) {
  if (std::exchange(approved_exec_, {}) == request.argv) return dismiss(id, RequestStatus::granted);
  clients_.at(id).ticket = approvals_.ask(
      {QuestionKind::exec, request.argv, request.cwd, request.reason}, [this, id](const Response& response) {
        dismiss(id, response.is_yes() ? RequestStatus::granted : RequestStatus::refused, response.explanation());
      });
}

void RequestServer::consider_escalation(Id id, const CommandRequest& request, std::vector<Fd> streams) {
  Question question{QuestionKind::escalate, request.argv, request.cwd, request.reason};
  if (const std::string why = why_it_may_not_leave(policy_, request.argv); !why.empty()) {
    approvals_.log_refusal(question, why);
    return dismiss(id, RequestStatus::refused, why);
  }
  // The command starts in the very directory that is shown, whatever happens to the names on the way.
  Result<Fd> directory = open_without_links(AT_FDCWD, request.cwd, O_PATH | O_DIRECTORY);
  if (!directory || read_link(AT_FDCWD, descriptor_path(directory->get())).value_or({}) != request.cwd) {
    return dismiss(id, RequestStatus::refused, "the current directory does not exist outside the sandbox");
  }
  Environment environment = trusted_environment(policy_, outside_);
  environment["PWD"] = request.cwd;
  const std::optional<std::string> program = find_program(request.argv.front(), request.cwd, environment);
  if (!program) {
    return dismiss(
        id, RequestStatus::not_found,
        "cannot run " + shell_quote(request.argv.front()) + ": not found in the PATH outside; give its path");
  }
  question.program = *program;
  question.program_is_writable = sandbox_can_change(*program, policy_);

  Client& client = clients_.at(id);
  client.escalation = {question, std::move(environment), std::move(*directory), std::move(streams)};
  client.ticket = approvals_.ask(std::move(question), [this, id](const Response& response) {
    response.is_yes() ? escalate(id) : dismiss(id, RequestStatus::refused, response.explanation());
  });
}

void RequestServer::escalate(Id id) {
  if (!clients_.contains(id)) return;
  const Client& client = clients_.at(id);
  std::vector<int> kept{client.channel.get(), client.escalation.directory.get()};
  for (const Fd& stream : client.escalation.streams) kept.push_back(stream.get());
  const Background background = policy_.process.background.value_or(Background::end);
  const Result<pid_t> helper = fork_helper(kept, [&] { run_escalated(client.escalation, client.channel, background); });
  if (!helper) return dismiss(id, RequestStatus::refused, "cannot start it: " + error_text(helper.error().code));
  helpers_.push_back(*helper);
  forget(id);
}

void RequestServer::serve_journal(Id id, const std::string& request) {
  const Channel& channel = clients_.at(id).channel;
  const Result<pid_t> helper = fork_helper({channel.get()}, [&] {
    if (shim::drop_privileges(kept_capabilities_) == 0) serve_journal_request(policy_, request, channel);
  });
  if (!helper) return dismiss(id, RequestStatus::refused, "cannot start a helper: " + error_text(helper.error().code));
  helpers_.push_back(*helper);
  forget(id);
}

void RequestServer::dismiss(Id id, RequestStatus status, const std::string& why) {
  if (!clients_.contains(id)) return;
  clients_.at(id).channel.send(status, why);
  forget(id);
}

void RequestServer::forget(Id id) {
  const Client client = std::move(clients_.extract(id).mapped());
  loop_.forget(client.channel.get());
  stop_lingering(client.escalation.streams);  // the client may have set it again
  if (client.ticket) approvals_.withdraw(*client.ticket);
}

}  // namespace sbx
