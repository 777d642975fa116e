#include "monitor/grants/control_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <ctime>
#include <set>

#include "base/files.h"
#include "monitor/approval/approval_socket.h"
#include "monitor/approval/deadline.h"
#include "profile/assemble.h"
#include "profile/files/path_key.h"

namespace sbx {
namespace {

constexpr size_t largest_control_message = 16 << 20;

// The next part of a name is the workspace's, and the last is random, so that nobody can take it first.
std::string name_prefix(const std::string& workspace, const Places& places) {
  return "sbx/1/" + fingerprint(places.state) + '/' + (workspace.empty() ? "" : fingerprint(workspace) + '/');
}

int with_name(int (*call)(int, const sockaddr*, socklen_t), int socket, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + size);
}

Fd control_socket() { return Fd(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

// 0 unless it is the same user, outside any sandbox.
pid_t trusted_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool is_known = ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0;
  return is_known && peer.uid == ::geteuid() && is_no_more_confined(peer.pid) ? peer.pid : 0;
}

bool is_opened_state(int descriptor, const Places& places) {
  struct stat state {};
  const Result<struct stat> shown = stat_at(descriptor);
  return shown && ::stat(places.state.c_str(), &state) == 0 && same_file(*shown, state) &&
         (::fcntl(descriptor, F_GETFL) & O_PATH) == 0;
}

std::set<std::string> listening_names(const std::string& prefix) {
  const Result<std::string> table = read_file(AT_FDCWD, "/proc/net/unix", 256 << 20);
  if (!table) throw Failure("cannot read /proc/net/unix: " + error_text(table.error().code));
  const std::string start = " @" + prefix;
  std::set<std::string> names;
  for (const std::string_view line : split(*table, '\n')) {
    if (const size_t at = line.find(start); at != std::string_view::npos) names.emplace(line.substr(at + 2));
  }
  return names;
}

// Empty if the sandbox has ended.
Channel call_sandbox(const std::string& name) {
  Fd socket(check(control_socket().release(), "make a socket"));
  return with_name(::connect, socket.get(), name) == 0 ? Channel(std::move(socket)) : Channel();
}

}  // namespace

std::string_view name_of(SandboxKind kind) {
  switch (kind) {
    case SandboxKind::shell: return "shell";
    case SandboxKind::launch: return "launch";
    case SandboxKind::agent: return "agent";
    case SandboxKind::run: break;
  }
  return "run";
}

void ControlSocket::open(SandboxKind kind, const Strings& command) {
  const Policy& policy = grants_.policy();
  if (!grants_.setup().source || policy.places.state.empty()) return;
  listener_ = control_socket();
  const std::string name = name_prefix(policy.files.workspace, policy.places) + random_hex(16);
  if (with_name(::bind, listener_.get(), name) < 0 || ::listen(listener_.get(), SOMAXCONN) < 0) return;
  description_ = {.kind = kind,
                  .launch = grants_.setup().launch,
                  .started = std::time(nullptr),
                  .workspace = policy.files.workspace,
                  .profile = policy.profile,
                  .command = command};
  loop_.watch(listener_.get(), [this] { accept_caller(); });
  // The launch's grants may have changed between this shell's look at them and now.
  if (description_.launch != 0) loop_.after({}, [this] { catch_up(); });
}

void ControlSocket::take_over() const {
  if (listener_) ::listen(listener_.get(), SOMAXCONN);
}

void ControlSocket::catch_up() {
  try {
    grants_.catch_up();
  } catch (const Failure&) {
    return;  // the launch has ended; `sbx allow` reports any other cause
  }
}

void ControlSocket::accept_caller() {
  Fd caller(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!caller || trusted_peer(caller.get()) == 0) return;
  const int number = caller.get();
  callers_[number] = Channel(std::move(caller));
  loop_.watch(number, [this, number] { hear(number); });
}

void ControlSocket::hear(int caller) {
  loop_.forget(caller);
  const Channel channel = std::move(callers_.extract(caller).mapped());
  const std::optional<Message> message = channel.receive();
  if (!message) return catch_up();
  pollfd hangup{channel.get(), 0, 0};
  if (::poll(&hangup, 1, 0) != 0) return;  // the caller has told its user that nothing was done
  if (message->descriptors.size() != 1 || !is_opened_state(message->descriptors[0].get(), grants_.policy().places))
    return;
  ControlReply reply;
  try {
    reply = carry_out(wire::decode<ControlRequest>(message->body));
  } catch (const Failure& failure) {
    reply.refusal = failure.what();
  }
  reply.sandbox = description_;
  reply.sandbox.pid = ::getpid();
  reply.sandbox.grants = grants_.grants();
  if (const Result<Fd> file = memory_file(wire::encode(reply))) channel.send(0, {}, {file->get()});
}

ControlReply ControlSocket::carry_out(const ControlRequest& request) {
  switch (request.action) {
    case ControlRequest::Action::add:
      refuse_writable_links(request.links, grants_.policy(), "a granted path");
      return {.remarks = grants_.add(request.flags)};
    case ControlRequest::Action::revoke: return {.remarks = grants_.revoke(request.flags)};
    case ControlRequest::Action::describe: break;
  }
  catch_up();
  return {};
}

ControlReplies ask_sandboxes(const ControlRequest& request, const std::string& workspace, const Places& places) {
  const Result<Fd> state = open_at(AT_FDCWD, places.state, O_RDONLY | O_DIRECTORY);
  if (!state) return {};
  const std::string body = wire::encode(request);
  if (body.size() > Channel::largest_body) throw Failure("these are too many grants for one command");
  std::vector<std::pair<pid_t, Channel>> asked;
  for (const std::string& name : listening_names(name_prefix(workspace, places))) {
    Channel channel = call_sandbox(name);
    const pid_t peer = channel ? trusted_peer(channel.get()) : 0;
    if (peer != 0 && channel.send(0, body, {state->get()})) asked.emplace_back(peer, std::move(channel));
  }
  ControlReplies all;
  const Deadline deadline(-1, Deadline::Clock::now() + std::chrono::seconds(5));
  for (const auto& [pid, channel] : asked) {
    pollfd now{channel.get(), POLLIN, 0};
    if (!deadline.wait_for(channel.get()) && ::poll(&now, 1, 0) != 1) {
      all.silent.push_back(pid);
    } else if (const std::optional<Message> reply = channel.receive(); reply && reply->descriptors.size() == 1) {
      all.replies.push_back(
          wire::decode<ControlReply>(read_all(reply->descriptors[0].get(), largest_control_message).value_or({})));
    }
  }
  std::ranges::sort(all.replies, {},
                    [](const ControlReply& one) { return std::pair(one.sandbox.started, one.sandbox.pid); });
  return all;
}

void wake_sandboxes(const std::string& workspace, const Places& places) {
  for (const std::string& name : listening_names(name_prefix(workspace, places))) call_sandbox(name);
}

}  // namespace sbx
