#include <algorithm>

#include "brokers/git/client/call.h"
#include "rules/git/address.h"

namespace sbx::git::client {
namespace {

// Undoes git's quoting, in which a backslash stands only between quoted parts. git-lfs quotes nothing.
std::string unquoted(std::string_view word) {
  std::string text;
  bool is_quoted = false;
  for (size_t at = 0; at < word.size(); ++at) {
    if (word[at] == '\'') {
      is_quoted = !is_quoted;
      continue;
    }
    if (word[at] == '\\' && !is_quoted && at + 1 < word.size()) ++at;
    text += word[at];
  }
  return text;
}

// git ends the arguments with the host and a command such as "git-upload-pack 'path'".
std::string address_in(const Strings& arguments, std::string_view quoted_path) {
  const std::string& login = arguments[arguments.size() - 2];
  const size_t at = login.rfind('@');
  GitAddress address{.user = at == std::string::npos ? "" : login.substr(0, at),
                     .host = login.substr(at + 1),
                     .path = unquoted(quoted_path)};
  const auto port = std::find(arguments.begin(), arguments.end() - 2, "-p");
  if (port != arguments.end() - 2) address.port = parse_number<uint16_t>(*std::next(port)).value_or(0);
  return address.url();
}

Outcome connect(const Strings& arguments) {
  if (arguments.size() < 2) return Outcome::declined;
  const std::string_view command = arguments.back();
  const std::string_view program = command.substr(0, command.find(' '));
  const std::string_view rest = command.substr(std::min(program.size() + 1, command.size()));
  if (program == "git-upload-pack" || program == "git-receive-pack") {
    return call_broker({{.service = program == "git-upload-pack" ? Service::fetch : Service::push,
                         .subject = address_in(arguments, rest),
                         .in_submodule = is_in_submodule()}});
  }
  // git-lfs first tries for a login of its own, and then turns to the transfer agent.
  if (!program.starts_with("git-lfs-")) return Outcome::declined;
  const Request look_up{.subject = address_in(arguments, rest.substr(0, rest.rfind(' '))),
                        .in_submodule = is_in_submodule()};
  return call_broker({look_up}) == Outcome::declined ? Outcome::declined : Outcome::failed;
}

// In git's own order.
std::string users_ssh() {
  const Environment environment = own_environment();
  std::string line = value_of(environment, "SBX_GIT_SSH_COMMAND");
  if (line.empty()) line = users_setting(R"(^core\.sshcommand$)");
  if (!line.empty()) return line;
  return environment.contains("GIT_SSH") ? R"("$GIT_SSH")" : "ssh";
}

}  // namespace

int be_ssh(const Strings& arguments) {
  const Outcome outcome = connect(arguments);
  if (outcome == Outcome::declined) run_instead({"/bin/sh", "-c", users_ssh() + R"( "$@")", "ssh"}, arguments);
  return status_of(outcome);
}

}  // namespace sbx::git::client
