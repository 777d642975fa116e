#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "brokers/git/client/call.h"
#include "brokers/git/common/program.h"

// See gitremote-helpers(7).
namespace sbx::git::client {
namespace {

// git tries to connect again before each step.
void relay_commands(const Stream& from_git, const Stream& to_helper) {
  while (const std::optional<std::string> line = from_git.read_line()) {
    if (!line->starts_with("connect ")) {
      to_helper.write(*line + '\n');
    } else if (!write_all(STDOUT_FILENO, "fallback\n")) {
      return;
    }
  }
}

// The broker has declined this direction, after git has begun to talk. git's own helper hears the options again.
int fall_back(Strings command, const Strings& options, Stream from_git, const Stream& to_git) {
  Pipe up;
  Pipe down;
  Program helper({std::move(command), own_environment(), up.from.get(), down.to.get(), STDERR_FILENO});
  up.from.reset();
  down.to.reset();
  Stream to_helper(std::move(up.to));
  const Stream from_helper(std::move(down.from));
  for (const std::string& option : options) {
    to_helper.write(option + '\n');
    std::ignore = from_helper.read_line();
  }
  to_git.write("fallback\n");
  in_background([from = std::move(from_git), to = std::move(to_helper)] { relay_commands(from, to); });
  from_helper.copy_to(to_git);
  return helper.finish() ? 0 : 1;
}

}  // namespace

int be_http_helper(const std::string& name, const Strings& arguments) {
  Strings real{child_path(value_of(own_environment(), "GIT_EXEC_PATH"), name)};  // as one path, it is git's own folder
  Request request{.subject = arguments.empty() ? "" : arguments.back(), .in_submodule = is_in_submodule()};
  if (call_broker({request}) != Outcome::done) run_instead(real, arguments);
  real.insert(real.end(), arguments.begin(), arguments.end());

  Stream from_git{Fd(STDIN_FILENO)};
  const Stream to_git{Fd(STDOUT_FILENO)};
  Strings options;
  for (std::string line; !(line = from_git.read_line().value_or("")).empty();) {
    if (line == "capabilities") {
      to_git.write("connect\nfetch\npush\noption\nobject-format\n\n");
    } else if (line.starts_with("option ")) {
      options.push_back(line);
      to_git.write("unsupported\n");  // over a connection, git sees to its options itself
    } else if (line == "connect git-upload-pack" || line == "connect git-receive-pack") {
      request.service = line == "connect git-upload-pack" ? Service::fetch : Service::push;
      const Outcome outcome = call_broker({.request = request, .when_accepted = [&] { to_git.write("\n"); }});
      return outcome == Outcome::declined ? fall_back(real, options, std::move(from_git), to_git) : status_of(outcome);
    } else {
      throw Failure("only a fetch or a push reaches a remote from a sandbox, and not '" + line + "'");
    }
  }
  return 0;
}

}  // namespace sbx::git::client
