#include "brokers/git/connection.h"

#include <poll.h>

#include "base/channel_numbers.h"
#include "base/files.h"
#include "base/path.h"
#include "brokers/git/packets.h"
#include "shim/execute.h"

namespace sbx::git {
namespace {

constexpr size_t largest_advertisement = 256 << 20;
constexpr const char* no_connection =
    "the connection has failed; a key that needs a passphrase must be in your ssh agent, and a password in your "
    "credential helper";

// As git quotes it, which is the only way that git-shell takes.
std::string quoted_for_server(std::string_view path) {
  std::string quoted = "'";
  for (const char letter : path) {
    quoted += letter == '\'' || letter == '!' ? std::string{'\'', '\\', letter, '\''} : std::string{letter};
  }
  return quoted + '\'';
}

Connection start(Command command, const Session& session) {
  Pipe up;
  Pipe down;
  command.input = up.from.get();
  command.output = down.to.get();
  return {Program(std::move(command)), Stream(std::move(down.from), session.patience()),
          Stream(std::move(up.to), session.without_deadline())};
}

void read_advertisement(Connection& connection) {
  std::string first = read_packet(connection.from);
  if (first.empty()) throw Failure(no_connection);
  connection.from.lift_deadline();
  if (first == flush_packet) return;
  first.erase(0, flush_packet.size());
  if (first.ends_with('\n')) first.pop_back();
  if (first.starts_with("ERR ")) throw Failure("the server says: " + first.substr(4));
  connection.advertisement = read_section(connection.from, largest_advertisement);
  connection.advertisement.insert(connection.advertisement.begin(), std::move(first));
}

Command ssh_to(const GitAddress& remote, const std::string& service, const UserSetup& user) {
  Command ssh = user.ssh_command(remote);
  ssh.argv.push_back(service + ' ' + quoted_for_server(remote.path));
  return ssh;
}

// Not by way of `git remote-https`, which would put git's own folder first on the PATH.
Command http_helper_for(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const std::string folder =
      first_line(output_of(user.command({"git", "--exec-path"}), session.patience()).value_or(""));
  const char* name = remote.scheme == GitAddress::Scheme::https ? "git-remote-https" : "git-remote-http";
  return user.git_command({child_path(folder, name), "origin", remote.url()}, remote);
}

// The helper has no command that passes a push on as it comes. It runs `git send-pack --stateless-rpc`, gives that the
// advertisement, and posts whatever it writes. So the broker takes the place of send-pack, and the pack streams
// through.
Connection connect_by_http_for_push(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const std::string program = read_link(AT_FDCWD, "/proc/self/exe").value_or({});
  user.make_repository();  // the helper insists on one
  check(::mkdir("bin", S_IRWXU), "make a folder");
  check(::symlink(program.c_str(), "bin/git"), "make a link");
  auto [ours, theirs] = Channel::make_pair();
  const Fd orders =
      require_memory_file("push refs/heads/none:refs/heads/none\n\n\n");  // only send-pack reads the names
  Command helper = http_helper_for(remote, session, user);
  helper.environment["PATH"].insert(0, "bin:");
  helper.input = orders.get();
  helper.channel = theirs.get();
  Program running(std::move(helper));
  theirs.close();

  session.patience().wait_for(ours.get(), POLLIN);
  std::optional<Message> streams = ours.receive();
  if (!streams || streams->descriptors.size() != 2) throw Failure(no_connection);
  Connection connection{std::move(running), Stream(std::move(streams->descriptors[0]), session.patience()),
                        Stream(std::move(streams->descriptors[1]), session.without_deadline()), true};
  read_section(connection.from, largest_payload);  // those names
  return connection;
}

}  // namespace

Connection connect_for_fetch(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const bool is_http = remote.scheme != GitAddress::Scheme::ssh;
  Command command = is_http ? http_helper_for(remote, session, user) : ssh_to(remote, "git-upload-pack", user);
  command.environment["GIT_PROTOCOL"] = "version=2";
  Connection connection = start(std::move(command), session);
  connection.is_http = is_http;
  if (is_http) {
    connection.to.write("stateless-connect git-upload-pack\n");
    const std::optional<std::string> reply = connection.from.read_line();
    if (!reply) throw Failure(no_connection);
    if (!reply->empty()) throw Failure("over HTTP, sbx fetches only from a server with version 2 of git's protocol");
  }
  read_advertisement(connection);
  return connection;
}

Connection connect_for_push(const GitAddress& remote, const Session& session, const UserSetup& user) {
  Connection connection = remote.scheme == GitAddress::Scheme::ssh
                              ? start(ssh_to(remote, "git-receive-pack", user), session)
                              : connect_by_http_for_push(remote, session, user);
  read_advertisement(connection);
  return connection;
}

std::string as_section(const Strings& lines) {
  std::string text;
  for (const std::string& line : lines) text += packet(line + '\n');
  return text += flush_packet;
}

int stand_in_for_git(Strings argv) {
  const std::string subcommand = argv.size() > 1 ? argv[1] : "";
  if (subcommand == "send-pack") {
    return Channel(Fd(monitor_channel)).send(ToBroker::streams, {}, {STDIN_FILENO, STDOUT_FILENO}) ? 0 : 1;
  }
  if (subcommand == "http-push") throw Failure("sbx does not push over WebDAV");
  // A credential helper, which must not keep the channel open if it starts a daemon.
  ::close(monitor_channel);
  Environment environment = own_environment();
  environment["PATH"].erase(0, environment["PATH"].find(':') + 1);
  argv.front() = "git";
  shim::execute(std::move(argv), assignments(environment));
}

}  // namespace sbx::git
