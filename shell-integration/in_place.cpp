#include "shell-integration/in_place.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <tuple>

#include "base/inquiry.h"
#include "base/placement.h"
#include "base/shortage.h"
#include "shim/confine.h"

namespace sbx::hook {
namespace {

constexpr size_t most_words = 4096;

using Line = std::array<char, 512>;

struct Packet {
  uint8_t kind = 0;
  int descriptor = -1;
};

struct alignas(cmsghdr) Rights {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

Line describe(const char* prefix, const char* action, const char* suffix = "") {
  Line line{};
  const char* const cause = shortage_text(errno) != nullptr ? shortage_text(errno) : ::strerror(errno);
  std::ignore = ::snprintf(line.data(), line.size(), "%scannot %s: %s%s", prefix, action, cause, suffix);
  return line;
}

// For the original process, while there is no monitor to tell.
[[noreturn]] void refuse(const char* action) {
  const Line line = describe("sbx: ", action, "\n");
  std::ignore = ::write(STDERR_FILENO, line.data(), ::strlen(line.data()));
  ::_exit(refused_status);
}

// Clear of the standard streams, which may be closed, and of the numbers that sbx is to find its channels at.
int moved_up(int descriptor) {
  if (descriptor < 0 || descriptor > shell_channel) return descriptor;
  const int moved = ::fcntl(descriptor, F_DUPFD_CLOEXEC, shell_channel + 1);
  ::close(descriptor);
  return moved;
}

bool make_pair(std::array<int, 2>& ends) {
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0) return false;
  ends = {moved_up(ends[0]), moved_up(ends[1])};
  return ends[0] >= 0 && ends[1] >= 0;
}

bool send(int channel, std::span<iovec> parts, int descriptor = -1) {
  Rights rights;
  msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  if (descriptor >= 0) {
    header.msg_control = rights.bytes.data();
    header.msg_controllen = rights.bytes.size();
    const cmsghdr head{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(rights.bytes.data(), &head, sizeof head);
    std::memcpy(&rights.bytes[CMSG_LEN(0)], &descriptor, sizeof descriptor);
  }
  return ::sendmsg(channel, &header, MSG_NOSIGNAL) > 0;
}

// With no descriptor if the other end is gone.
Packet receive(int channel) {
  Packet packet;
  Rights rights;
  iovec kind{&packet.kind, 1};
  msghdr header{
      .msg_iov = &kind, .msg_iovlen = 1, .msg_control = rights.bytes.data(), .msg_controllen = rights.bytes.size()};
  if (TEMP_FAILURE_RETRY(::recvmsg(channel, &header, MSG_CMSG_CLOEXEC)) > 0 && CMSG_FIRSTHDR(&header) != nullptr) {
    std::memcpy(&packet.descriptor, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof packet.descriptor);
  }
  return packet;
}

bool receive_byte(int channel) {
  uint8_t byte = 0;
  errno = EPIPE;
  return TEMP_FAILURE_RETRY(::read(channel, &byte, 1)) == 1;
}

// Starts sbx as the parent of `child`. Returns only on failure.
void become(int program, const char* role, pid_t child, std::span<char* const> words, char* const* environment) {
  std::array<char, 16> number{};
  std::ignore = ::snprintf(number.data(), number.size(), "%d", child);
  std::array<const char*, most_words + 4> arguments{"sbx", role, number.data()};
  errno = E2BIG;
  if (words.size() > most_words) return;
  std::ranges::copy(words, arguments.begin() + 3);
  ::syscall(SYS_execveat, program, "", arguments.data(), environment, AT_EMPTY_PATH);
}

}  // namespace

InPlace::InPlace(const char* sbx, std::span<char* const> words, char* const* environment) {
  // None of the shell's handlers may run in a process that is not the shell.
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &original_mask_);

  // Opened now, since the sandbox's mounts may not show it.
  const int program = moved_up(::open(sbx, O_PATH | O_CLOEXEC));
  if (program < 0) refuse("find the program sbx");
  std::array<int, 2> ends{};
  if (!make_pair(ends)) refuse("make a socket pair");
  const pid_t child = ::fork();
  if (child < 0) refuse("start the supervisor");
  if (child > 0) {
    if (::dup2(ends[0], monitor_channel) >= 0) become(program, monitor_word, child, words, environment);
    refuse("start the monitor");
  }
  ::close(ends[0]);
  monitor_ = ends[1];
  take_items();
  leave_supervisor_behind(program);
  ::close(program);
}

InPlace::~InPlace() {
  ::close(monitor_);
  ::munmap(parcel_, parcel_size_);
  ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

void InPlace::take_items() {
  while (parcel_ == nullptr) {
    const auto [kind, descriptor] = receive(monitor_);
    if (descriptor < 0) ::_exit(refused_status);  // the monitor has said why
    switch (static_cast<Item>(kind)) {
      case Item::outer_ruleset: outer_ruleset_ = descriptor; continue;
      case Item::inner_ruleset: inner_ruleset_ = descriptor; continue;
      case Item::ruleset_done: ruleset_done_ = descriptor; continue;
      case Item::standard_output:
      case Item::standard_error:
        if (::dup2(descriptor, kind) < 0) fail("redirect the shell's output");
        break;
      case Item::a_namespace:
        if (::setns(descriptor, 0) < 0) fail("enter the sandbox's namespaces");
        break;
      case Item::parcel: map_parcel(descriptor); break;
      default: errno = EPROTO; fail("understand the monitor");
    }
    ::close(descriptor);
  }
}

// A shared mapping, which is how the search for secrets knows to pass it by.
void InPlace::map_parcel(int file) {
  parcel_size_ = ::lseek(file, 0, SEEK_END);
  parcel_ = ::mmap(nullptr, parcel_size_, PROT_READ, MAP_SHARED, file, 0);
  if (parcel_ == MAP_FAILED) fail("read the monitor's plan");
}

void InPlace::leave_supervisor_behind(int program) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) fail("become a subreaper");
  if (parcel().confined) errno = shim::confine({parcel().kept_capabilities, outer_ruleset_}).error;
  if (parcel().confined && errno != 0) fail("confine the supervisor");
  if (outer_ruleset_ >= 0) ::close(outer_ruleset_);
  const std::span<char> directory = bytes(parcel().directory);
  if (!directory.empty() && ::chdir(directory.data()) < 0) fail("enter the current directory inside the sandbox");

  std::array<int, 2> ends{};
  if (!make_pair(ends)) fail("make a socket pair");
  const pid_t child = ::fork();
  if (child < 0) fail("fork the shell");
  if (child > 0) {
    // The shell loads its filter while the supervisor starts.
    if (!move_elsewhere(child)) fail("give the shell its processors back");
    const std::array<char*, 1> no_variables{};
    if (::dup2(monitor_, monitor_channel) >= 0 && ::dup2(ends[0], shell_channel) >= 0) {
      become(program, supervisor_word, child, {}, no_variables.data());
    }
    fail("start the supervisor");
  }
  ::close(ends[0]);
  supervisor_ = ends[1];
  ::prctl(PR_SET_DUMPABLE, 1);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void InPlace::confine() {
  install_filter();
  if (inner_ruleset_ >= 0) apply_ruleset();
  // Until it answers, the parent may still be a copy of the shell, secrets and all.
  if (!receive_byte(supervisor_)) fail("reach the supervisor");
  ::close(supervisor_);
  if (parcel().supervised && inquire(Inquiry::handshake, this) != 0) give_up_supervisor("read the shell's memory");
}

void InPlace::install_filter() const {
  const Parcel& plan = parcel();
  shim::Applied applied;
  if (plan.confined) {
    const sock_fprog filter{static_cast<uint16_t>(plan.filter.size / sizeof(sock_filter)),
                            reinterpret_cast<sock_filter*>(bytes(plan.filter).data())};
    applied = shim::confine({plan.kept_capabilities, -1, filter, plan.supervised});
  }
  errno = applied.error;
  if (applied.error != 0 && plan.supervised && applied.step == shim::Applied::Step::seccomp) {
    give_up_supervisor("install a seccomp listener");
  }
  if (applied.error != 0) fail("confine the shell");
  uint8_t kind = 0;
  iovec part{&kind, 1};
  if (!send(supervisor_, {&part, 1}, applied.listener)) fail("reach the supervisor");
  if (applied.listener >= 0) ::close(applied.listener);
}

// It comes last, since the monitor has been filling it all this time.
void InPlace::apply_ruleset() const {
  if (!receive_byte(ruleset_done_)) ::_exit(refused_status);  // the monitor has said why
  errno = shim::confine({parcel().kept_capabilities, inner_ruleset_}).error;
  if (errno != 0) fail("confine the shell");
  ::close(inner_ruleset_);
  ::close(ruleset_done_);
}

void InPlace::fail(const char* action) const {
  uint8_t kind = failure_note;
  Line line = describe("", action);
  std::array<iovec, 2> parts{{{&kind, 1}, {line.data(), ::strlen(line.data())}}};
  send(monitor_, parts);
  ::_exit(refused_status);
}

// The body is an Obstacle, as wire::encode writes it.
void InPlace::give_up_supervisor(const char* action) const {
  if (is_shortage(errno)) fail(action);
  uint8_t kind = obstacle_note;
  uint8_t to = obstacle_to_supervisor;
  Line line = describe("", action);
  auto length = static_cast<uint32_t>(::strlen(line.data()));
  std::array<iovec, 4> parts{{{&kind, 1}, {&to, sizeof to}, {&length, sizeof length}, {line.data(), length}}};
  send(monitor_, parts);
  ::_exit(refused_status);
}

}  // namespace sbx::hook
