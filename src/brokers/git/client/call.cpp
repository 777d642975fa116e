#include "brokers/git/client/call.h"

#include "base/channel.h"
#include "base/files.h"
#include "base/query.h"
#include "brokers/git/common/program.h"
#include "protocol/requests.h"
#include "shim/execute.h"

namespace sbx::git::client {
namespace {

// If the one does not lead to the other, nothing comes, and the broker takes the push for a forced one.
void send_commits(const Ancestry& ancestry, const Fd& pipe) {
  const char* script = R"(git rev-list --topo-order --ancestry-path "$1..$2" | git cat-file --batch)";
  Command list{{"/bin/sh", "-c", script, "sh", ancestry.ancestor, ancestry.descendant}, own_environment()};
  list.environment["GIT_NO_REPLACE_OBJECTS"] = "1";
  list.output = pipe.get();
  std::ignore = Program(std::move(list)).finish();
}

Outcome end_with(const Message& message, const Call& call) {
  if (message.is(ToClient::declined)) return Outcome::declined;
  if (message.is(ToClient::done)) {
    std::ignore = write_all(STDERR_FILENO, message.body);  // git looks for gpg's status there
    return Outcome::done;
  }
  call.when_failed(wire::decode<Problem>(message.body));
  return Outcome::failed;
}

}  // namespace

void print_problem(const Problem& problem) {
  std::ignore = write_all(STDERR_FILENO, problem.remarks);
  say(problem.reason);
}

Outcome call_broker(const Call& call) {
  const Channel broker{Fd(query_sandbox(Query::channel))};
  if (!broker) return Outcome::declined;
  // If these fail, the other side has hung up, and may have left the reason.
  broker.send(sbx::Request::git);
  if (!broker.send(ToBroker::request, wire::encode(call.request)) && errno != EPIPE) return Outcome::declined;
  bool is_accepted = false;
  while (const std::optional<Message> message = broker.receive()) {
    if (message->is(ToClient::accepted)) {
      is_accepted = true;
      call.when_accepted();
      broker.send(ToBroker::streams, {}, {call.input, call.output});
    } else if (message->is(ToClient::prove)) {
      send_commits(wire::decode<Ancestry>(message->body), message->descriptors.at(0));
    } else {
      return end_with(*message, call);
    }
  }
  if (!is_accepted) return Outcome::declined;
  call.when_failed({.reason = "the git broker has hung up"});
  return Outcome::failed;
}

std::string ask_git(Strings arguments) {
  arguments.insert(arguments.begin(), "git");
  return first_line(output_of({std::move(arguments), own_environment()}).value_or(""));
}

std::string users_setting(const std::string& key_pattern) {
  const std::string entries =
      output_of({{"git", "config", "--null", "--get-regexp", key_pattern}, own_environment()}).value_or("");
  std::string found;
  for (const std::string_view entry : split(entries, '\0')) {
    const std::string_view value = entry.substr(entry.find('\n') + 1);
    if (value.find(SBX_HELPER_DIR "/git/sbx-") == std::string_view::npos) found = value;
  }
  return found;
}

// `git submodule` sets the variable for the clone of a submodule that has no repository yet.
bool is_in_submodule() {
  return value_of(own_environment(), "GIT_PROTOCOL_FROM_USER") == "0" ||
         ask_git({"rev-parse", "--absolute-git-dir"}).find("/modules/") != std::string::npos;
}

void run_instead(Strings command, const Strings& arguments) {
  command.insert(command.end(), arguments.begin(), arguments.end());
  shim::execute(std::move(command), assignments(own_environment()));
}

}  // namespace sbx::git::client
