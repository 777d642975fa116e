#include "monitor/approval/approval_socket.h"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"

namespace sbx {
namespace {

constexpr const char* socket_name = "approve.sock";
constexpr const char* lock_name = "approve.lock";
constexpr size_t largest_question = 16 << 20;

enum class Greeting : uint8_t { hello, question };

// Goes through the folder's descriptor, as its path may be longer than an address.
int with_address(int (*call)(int, const sockaddr*, socklen_t), int socket, int folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  child_path(descriptor_path(folder), socket_name).copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

void name_senders(int socket, int wanted) { ::setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &wanted, sizeof wanted); }

Fd new_socket(int flags) {
  Fd socket(check(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0), "make a socket"));
  name_senders(socket.get(), 1);
  return socket;
}

// Takes one message, and returns who the kernel says sent it.
std::optional<ucred> sender_of_next(int socket) {
  char kind = 0;
  iovec part{&kind, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const cmsghdr* first = ::recvmsg(socket, &header, MSG_CMSG_CLOEXEC) == 1 ? CMSG_FIRSTHDR(&header) : nullptr;
  name_senders(socket, 0);
  if (first == nullptr || first->cmsg_type != SCM_CREDENTIALS) return std::nullopt;
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(first), sizeof sender);
  return sender;
}

// Under a supervisor, one process makes the connection and another sends on it, which gives it away too.
bool greets_from_outside(const Channel& channel) {
  const std::optional<ucred> sender = sender_of_next(channel.get());
  ucred peer{};
  socklen_t size = sizeof peer;
  return sender && ::getsockopt(channel.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0 &&
         peer.pid == sender->pid && peer.uid == ::geteuid() && is_no_more_confined(peer.pid);
}

}  // namespace

// A sandbox sets no_new_privs and adds a seccomp filter. A container around both sides does the same to both.
bool is_no_more_confined(pid_t pid) {
  const std::string theirs = read_file(AT_FDCWD, process_path(pid, "status"), 1 << 20).value_or({});
  if (proc_field(theirs, "NoNewPrivs") == "0" || proc_field(theirs, "Seccomp") == "0") return true;
  const std::string ours = read_file(AT_FDCWD, "/proc/self/status", 1 << 20).value_or({});
  const std::optional<int> filters = parse_number<int>(proc_field(theirs, "Seccomp_filters"));
  return filters && filters <= parse_number<int>(proc_field(ours, "Seccomp_filters"));
}

bool approval_socket_may_be_open(const std::string& state) {
  return !state.empty() && stat_at(AT_FDCWD, child_path(state, socket_name));
}

std::optional<Response> ask_through_socket(const Question& question, const std::string& state,
                                           const Deadline& deadline) {
  const Result<Fd> folder = open_at(AT_FDCWD, state, O_PATH | O_DIRECTORY);
  const Channel channel(new_socket(SOCK_NONBLOCK));
  if (!folder || with_address(::connect, channel.get(), folder->get()) < 0) return std::nullopt;
  const auto no = [](std::string_view remark) { return Response{Answer::no, "sbx approve", std::string(remark)}; };
  channel.send(Greeting::hello);
  if (!deadline.wait_for(channel.get())) return no(no_answer_in_time);
  if (!greets_from_outside(channel)) return no("sbx approve has ended, or one of the two sides is confined");
  const Result<Fd> file = memory_file(wire::encode(question));
  if (file) channel.send(Greeting::question, {}, {file->get()});
  if (!deadline.wait_for(channel.get())) return no(no_answer_in_time);
  const std::optional<Message> reply = channel.receive();
  if (!reply) return no("sbx approve has ended");
  return Response{read_answer(name_of(static_cast<Answer>(reply->kind)), question), "sbx approve"};
}

ApprovalSocket::ApprovalSocket(const std::string& state) {
  if (state.empty()) throw Failure("there is no state folder", "set HOME or XDG_STATE_HOME");
  std::ignore = make_directories(state);
  const Fd folder(check(::open(state.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), "open " + state));
  lock_ = Fd(check(::openat(folder.get(), lock_name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR),
                   "write in " + state));
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) < 0) throw Failure("another sbx approve is waiting already");
  ::unlinkat(folder.get(), socket_name, 0);
  listener_ = new_socket(0);
  check(with_address(::bind, listener_.get(), folder.get()), "make a socket in " + state);
  check(::listen(listener_.get(), SOMAXCONN), "listen");
}

std::optional<ApprovalSocket::Caller> ApprovalSocket::next() const {
  Channel channel(Fd(check(TEMP_FAILURE_RETRY(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)), "accept")));
  const Deadline briefly(-1, Deadline::Clock::now() + std::chrono::seconds(5));
  if (!briefly.wait_for(channel.get())) return std::nullopt;
  if (!greets_from_outside(channel)) {
    pollfd state{channel.get(), 0, 0};
    if (::poll(&state, 1, 0) == 0) say("ignored a question from a confined process");  // else it just gave up waiting
    return std::nullopt;
  }
  channel.send(Greeting::hello);
  const std::optional<Message> message = briefly.wait_for(channel.get()) ? channel.receive() : std::nullopt;
  if (!message || message->descriptors.size() != 1) return std::nullopt;
  try {
    const std::string bytes = read_all(message->descriptors.front().get(), largest_question).value_or({});
    return Caller{std::move(channel), wire::decode<Question>(bytes)};
  } catch (const Failure&) {
    say("ignored a question from another version of sbx");
    return std::nullopt;
  }
}

}  // namespace sbx
