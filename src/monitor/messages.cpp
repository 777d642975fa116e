#include "monitor/messages.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/path.h"
#include "monitor/repository_records.h"
#include "rules/connections.h"
#include "rules/domains.h"
#include "rules/git/push_patterns.h"

namespace sbx {
namespace {

void expect(bool holds, const char* problem) {
  if (!holds) throw Failure(problem);
}

Fd take_socket(Fd& descriptor, int wanted_type) {
  int type = 0;
  socklen_t size = sizeof type;
  ::getsockopt(descriptor.get(), SOL_SOCKET, SO_TYPE, &type, &size);
  expect(type == wanted_type, "its descriptor is of the wrong type");
  return std::move(descriptor);
}

Channel take_channel(Message& message) { return Channel(take_socket(message.descriptors.front(), SOCK_SEQPACKET)); }

// Rules are matched as text, so any other spelling could slip past one.
bool is_plain_path(const std::string& path) {
  std::string plain = "/";
  for (const std::string_view name : split(path, '/')) {
    if (name == "." || name == "..") return false;
    if (plain != "/") plain += '/';
    plain += name;
  }
  return path == plain && !contains(path, '\0');
}

// Empty if it has none.
std::string path_behind(const Fd& descriptor) {
  return read_link(AT_FDCWD, descriptor_path(descriptor.get())).value_or({});
}

bool is_in_writable_tree(const std::string& path, const Policy& policy) {
  const auto holds_it = [&](const FileRule& rule) {
    return rule.effect == Effect::write && is_within(path, rule.path);
  };
  return is_plain_path(path) && (policy.files.unrestricted || std::ranges::any_of(policy.files.rules, holds_it));
}

// A retry and `sbx learn` apply these flags, so they may grant one thing, and never name a profile or a program.
Denial read_denial(const std::string& body) {
  constexpr auto flags_with_value = std::to_array<std::string_view>(
      {"--read", "--write", "--unprotect", "--git", "--allow", "--allow-domain", "--allow-port", "--allow-socket",
       "--loopback", "--max-processes", "--git-push"});
  auto denial = wire::decode<Denial>(body);
  const Strings& flags = denial.allow_with;
  for (size_t index = 0; index < flags.size(); ++index) {
    if (flags[index] == "--net" || flags[index] == "--git-fetch" || flags[index] == "--git-sign") continue;
    expect(contains(flags_with_value, flags[index]) && ++index < flags.size(), "it proposes a flag that is no grant");
  }
  return denial;
}

checked::Message check_obstacle(Message& message, const Policy& /*policy*/) {
  auto obstacle = wire::decode<Obstacle>(message.body);
  using To = Obstacle::To;
  expect(contains(std::array{To::namespaces, To::own_proc, To::supervisor}, obstacle.to), "it names no mechanism");
  return obstacle;
}

checked::Message check_repository(Message& message, const Policy& policy) {
  const Fd& entry = message.descriptors.front();
  const Result<std::string> identity = birth_identity(entry.get(), "");
  const std::string path = path_behind(entry);
  if (!identity || !is_in_writable_tree(path, policy)) return checked::Void{};
  return checked::Repository{*identity, path, message.is(ToMonitor::repository_made)};
}

checked::Message check_repository_left(Message& message, const Policy& policy) {
  if (!is_in_writable_tree(message.body, policy)) return checked::Void{};
  return checked::RepositoryLeft{std::string(parent_path(message.body))};
}

checked::Message check_proxy_connection(Message& message, const Policy& policy) {
  const auto dial = wire::decode<ProxyDial>(message.body);
  expect(decide_loopback(policy.network, dial.port).reach == Reach::proxied, "the proxy does not serve that port");
  expect(!dial.is_agent || policy.agent, "there is no agent");
  return checked::ProxyConnection{take_socket(message.descriptors.front(), SOCK_STREAM), dial};
}

checked::Message check_exec_question(Message& message, const Policy& policy) {
  expect(!policy.commands.empty() || policy.approval.ask == Ask::untrusted, "no rule asks about commands");
  return checked::Client{take_channel(message), true};
}

// Whatever it says, only what a person is shown and approves is granted.
checked::Message check_access_question(Message& message, const Policy& policy) {
  expect(policy.approval.ask == Ask::live, "nobody is asked while the command runs");
  auto query = wire::decode<AccessQuery>(message.body);
  query.denial = read_denial(wire::encode(query.denial));
  const Strings& paths = query.change.paths;
  expect(paths.size() <= 2 && (paths.empty() || contains(paths, query.denial.target)), "it names other paths");
  expect(!paths.empty() || (!query.change.new_text && !contains(query.denial.allow_with, "--write")),
         "it names no path");
  if (!std::ranges::all_of(paths, is_plain_path)) return checked::Void{};
  Channel answer = take_channel(message);
  ::fcntl(answer.get(), F_SETFL, O_NONBLOCK);
  return checked::AccessQuestion{std::move(answer), std::move(query)};
}

// The monitor sends this signal to itself.
checked::Message check_stopped(Message& message, const Policy& /*policy*/) {
  const int signal = wire::decode<int>(message.body);
  expect(contains(std::array{SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU}, signal), "that signal stops nothing");
  return checked::Stopped{signal};
}

checked::Message check_finished(Message& message, const Policy& policy) {
  const auto report = wire::decode<ExitReport>(message.body);
  expect(!report.lingers || policy.process.background == Background::keep, "nothing may run on");
  expect(WIFEXITED(report.wait_status) || (WIFSIGNALED(report.wait_status) && WTERMSIG(report.wait_status) < NSIG),
         "no process ends with that status");
  return report;
}

// What is in the step's folder is checked when it is read: see journal/store/replay.h.
void expect_step_name(const std::string& name) {
  expect(name.size() <= 32 && name.find_first_not_of("0123456789abcdef") == std::string::npos, "it names no step");
}

checked::Message check_step_begun(Message& message, const Policy& /*policy*/) {
  expect_step_name(message.body);
  return message.body.empty() ? checked::Message() : checked::StepBegun{message.body};
}

checked::Message check_step_ended(Message& message, const Policy& /*policy*/) {
  auto end = wire::decode<StepEnd>(message.body);
  expect_step_name(end.name);
  Channel answer = message.descriptors.empty() ? Channel() : take_channel(message);
  if (answer) ::fcntl(answer.get(), F_SETFL, O_NONBLOCK);
  return checked::StepEnded{std::move(end), std::move(answer)};
}

checked::Message check_open_file(Message& message, const Policy& /*policy*/) {
  if (!is_plain_path(message.body)) return checked::Void{};
  return checked::OpenFile{take_channel(message), message.body};
}

checked::Message check_socket_inode(Message& message, const Policy& /*policy*/) {
  return checked::FindSocket{take_channel(message), wire::decode<SocketQuery>(message.body)};
}

checked::Message check_local_rules(Message& message, const Policy& policy) {
  auto query = wire::decode<LocalRulesQuery>(message.body);
  Fd& folder = message.descriptors.back();
  if (!is_in_writable_tree(query.path, policy) || !is_in_writable_tree(path_behind(folder), policy))
    return checked::Void{};
  return checked::ReadLocalRules{take_channel(message), std::move(query), std::move(folder)};
}

checked::Message check_git_pointer(Message& message, const Policy& /*policy*/) {
  if (!is_record_name(message.body)) return checked::Void{};
  return checked::ReadGitPointer{take_channel(message), message.body};
}

checked::Message check_make_root(Message& message, const Policy& /*policy*/) {
  auto [path, mode] = wire::decode<MakeRootQuery>(message.body);
  expect(is_plain_path(path) && (S_ISDIR(mode) || S_ISREG(mode)), "no root is of that kind");
  return checked::MakeRoot{take_channel(message), std::move(path), mode};
}

checked::Message check_domain_question(Message& message, const Policy& policy) {
  const std::optional<Destination> destination = parse_destination(message.body);
  expect(destination && decide_host(policy.network, *destination).listing == Listing::unlisted,
         "the lists decide about that host");
  return checked::DomainQuestion{message.body};
}

checked::Message check_push_question(Message& message, const Policy& policy) {
  auto question = wire::decode<git::PushQuestion>(message.body);
  const std::optional<Strings>& ceiling = policy.git.push_ceiling;
  for (const std::string& pattern : question.patterns) {
    check_push_pattern(pattern);
    expect(!contains(pattern, '*') && (!ceiling || push_pattern_within(pattern, *ceiling)),
           "no answer allows that push");
  }
  return question;
}

struct Row {
  ToMonitor kind;
  std::vector<Origin> from;
  std::vector<size_t> descriptors;  // each count that is in order
  checked::Message (*check)(Message&, const Policy&);
};

const std::vector<Row>& message_table() {
  constexpr Origin starting_sandbox = Origin::starting_sandbox, supervisor = Origin::supervisor, proxy = Origin::proxy;
  using Checked = checked::Message;
  static const std::vector<Row> table{
      {ToMonitor::failure,
       {starting_sandbox, supervisor, proxy},
       {0},
       [](Message& message, const Policy&) -> Checked { return checked::Failed{message.body}; }},
      {ToMonitor::denial,
       {supervisor, proxy, Origin::git_broker},
       {0, 1},
       [](Message& message, const Policy&) -> Checked {
         Fd printed = message.descriptors.empty() ? Fd() : std::move(message.descriptors.front());
         return checked::Denied{read_denial(message.body), true, std::move(printed)};
       }},
      // Later it would have the command run again, with a wall less.
      {ToMonitor::obstacle, {starting_sandbox}, {0}, check_obstacle},
      {ToMonitor::started,
       {starting_sandbox},
       {0},
       [](Message&, const Policy&) -> Checked { return checked::Started{}; }},
      {ToMonitor::likely_denial,
       {supervisor},
       {0},
       [](Message& message, const Policy&) -> Checked {
         return checked::Denied{read_denial(message.body), false};
       }},
      {ToMonitor::complaint,
       {supervisor},
       {0, 1},
       [](Message& message, const Policy&) -> Checked {
         return checked::Complaint{message.body,
                                   message.descriptors.empty() ? Fd() : std::move(message.descriptors.front())};
       }},
      {ToMonitor::repository_made, {supervisor}, {1}, check_repository},
      {ToMonitor::repository_moved, {supervisor}, {1}, check_repository},
      {ToMonitor::repository_left, {supervisor}, {0}, check_repository_left},
      {ToMonitor::proxy_connection, {supervisor}, {1}, check_proxy_connection},
      {ToMonitor::client,
       {supervisor},
       {1},
       [](Message& message, const Policy&) -> Checked {
         return checked::Client{take_channel(message), false, wire::decode<ClientRights>(message.body)};
       }},
      {ToMonitor::exec_question, {supervisor}, {1}, check_exec_question},
      {ToMonitor::access_question, {supervisor}, {1}, check_access_question},
      {ToMonitor::stopped, {starting_sandbox, supervisor}, {0}, check_stopped},
      {ToMonitor::finished, {starting_sandbox, supervisor}, {0}, check_finished},
      {ToMonitor::step_begun, {supervisor}, {0}, check_step_begun},
      {ToMonitor::step_ended, {supervisor}, {0, 1}, check_step_ended},
      {ToMonitor::open_file, {supervisor}, {1}, check_open_file},
      {ToMonitor::socket_inode, {supervisor}, {1}, check_socket_inode},
      {ToMonitor::local_rules, {supervisor}, {2}, check_local_rules},
      {ToMonitor::git_pointer, {supervisor}, {1}, check_git_pointer},
      {ToMonitor::make_root, {supervisor}, {1}, check_make_root},
      {ToMonitor::proxy_ready,
       {proxy},
       {0, 2},
       [](Message& message, const Policy&) -> Checked { return checked::ProxyReady{std::move(message.descriptors)}; }},
      {ToMonitor::domain_question, {proxy}, {0}, check_domain_question},
      {ToMonitor::git_event,
       {Origin::git_broker},
       {0},
       [](Message& message, const Policy&) -> Checked { return wire::decode<git::Event>(message.body); }},
      {ToMonitor::push_question, {Origin::git_broker}, {0}, check_push_question},
  };
  return table;
}

}  // namespace

checked::Message check_message(Message message, Origin origin, const Policy& policy) {
  // The last close of a socket with unsent data waits for as long as its SO_LINGER says.
  const linger never{};
  for (const Fd& one : message.descriptors) ::setsockopt(one.get(), SOL_SOCKET, SO_LINGER, &never, sizeof never);
  try {
    const std::vector<Row>& table = message_table();
    const auto row = std::ranges::find(table, static_cast<ToMonitor>(message.kind), &Row::kind);
    expect(row != table.end() && contains(row->from, origin), "it may send none of that kind now");
    expect(contains(row->descriptors, message.descriptors.size()), "it has the wrong number of descriptors");
    return row->check(message, policy);
  } catch (const Failure& failure) {
    const std::string sender = origin == Origin::proxy        ? "the proxy"
                               : origin == Origin::git_broker ? "the git broker"
                                                              : "the supervisor";
    throw Failure(sender + " has sent a bad message, of kind " + std::to_string(message.kind) + ": " + failure.what());
  }
}

}  // namespace sbx
