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

#include "base/shortage.h"
#include "protocol/to_monitor.h"

namespace sbx::hook {
namespace {

constexpr size_t most_words = 4096;

using Line = std::array<char, 512>;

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

// Starts sbx as the parent of `child`. Returns only on failure.
void become_monitor(const char* sbx, pid_t child, std::span<char* const> words, char* const* environment) {
  std::array<char, 16> number{};
  std::ignore = ::snprintf(number.data(), number.size(), "%d", child);
  std::array<const char*, most_words + 4> arguments{"sbx", monitor_word, number.data()};
  errno = E2BIG;
  if (words.size() > most_words) return;
  std::ranges::copy(words, arguments.begin() + 3);
  ::syscall(SYS_execve, sbx, arguments.data(), environment);
}

}  // namespace

InPlace::InPlace(const char* sbx, std::span<char* const> words, char* const* environment) {
  if (const pid_t child = fork_from_monitor(); child > 0) {
    become_monitor(sbx, child, words, environment);
    refuse("start the monitor");
  }
  start_supervisor();
}

InPlace::InPlace(void (&be_monitor)(pid_t, std::span<char* const>), std::span<char* const> words) {
  if (const pid_t child = fork_from_monitor(); child > 0) {
    be_monitor(child, words);
    ::_exit(refused_status);
  }
  start_supervisor();
}

// Returns as fork does. The parent has the channel to its child where the monitor looks for it.
pid_t InPlace::fork_from_monitor() {
  // None of the shell's handlers may run in a process that is not the shell.
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &original_mask_);

  std::array<int, 2> ends{};
  if (!shim::make_pair(ends)) refuse("make a socket pair");
  const pid_t child = ::fork();
  if (child < 0) refuse("start the supervisor");
  if (child > 0 && ::dup2(ends[0], monitor_channel) < 0) refuse("start the monitor");
  ::close(ends[0]);
  if (child > 0) ::close(ends[1]);
  if (child == 0) monitor_ = ends[1];
  return child;
}

void InPlace::start_supervisor() {
  shim::StartPlan start = take_items();
  start.filter = {static_cast<uint16_t>(plan().filter.size / sizeof(sock_filter)),
                  reinterpret_cast<sock_filter*>(bytes(plan().filter).data())};
  start.supervised = plan().supervised;
  start.kept_capabilities = plan().kept_capabilities;
  if (plan().directory.size > 0) start.directory = bytes(plan().directory).data();
  require(start_.leave_supervisor_behind(start));
}

InPlace::~InPlace() {
  ::close(monitor_);
  ::munmap(plan_, plan_size_);
  ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

shim::StartPlan InPlace::take_items() {
  shim::StartPlan start{.monitor = monitor_};
  while (plan_ == nullptr) {
    const auto [kind, descriptor] = shim::receive(monitor_);
    if (descriptor < 0) ::_exit(refused_status);  // the monitor has said why
    switch (static_cast<Item>(kind)) {
      case Item::supervisor_ruleset: start.supervisor_ruleset = descriptor; continue;
      case Item::command_ruleset: start.command_ruleset = descriptor; continue;
      case Item::supervisor_program: start.supervisor_program = descriptor; continue;
      case Item::standard_output:
      case Item::standard_error:
        if (::dup2(descriptor, kind) < 0) fail("redirect the shell's output");
        break;
      case Item::a_namespace:
        if (::setns(descriptor, 0) < 0) fail("enter the sandbox's namespaces");
        break;
      case Item::plan: map_plan(descriptor); break;
      default: errno = EPROTO; fail("understand the monitor");
    }
    ::close(descriptor);
  }
  return start;
}

// A shared mapping, which is how the search for secrets knows to pass it by.
void InPlace::map_plan(int file) {
  plan_size_ = ::lseek(file, 0, SEEK_END);
  plan_ = ::mmap(nullptr, plan_size_, PROT_READ, MAP_SHARED, file, 0);
  if (plan_ == MAP_FAILED) fail("read the monitor's plan");
}

void InPlace::confine() {
  require(start_.confine_command());
  ToMonitor kind = ToMonitor::started;
  iovec part{&kind, 1};
  if (!shim::send(monitor_, {&part, 1})) ::_exit(refused_status);
}

void InPlace::require(const shim::StartFailure& failure) const {
  if (failure.rules_out_supervisor) give_up_supervisor(failure.action);
  if (failure) fail(failure.action);
}

void InPlace::fail(const char* action) const {
  ToMonitor kind = ToMonitor::failure;
  Line line = describe("", action);
  std::array<iovec, 2> parts{{{&kind, 1}, {line.data(), ::strlen(line.data())}}};
  shim::send(monitor_, parts);
  ::_exit(refused_status);
}

// The body is an Obstacle, as wire::encode writes it.
void InPlace::give_up_supervisor(const char* action) const {
  ToMonitor kind = ToMonitor::obstacle;
  uint8_t to = obstacle_to_supervisor;
  Line line = describe("", action);
  auto length = static_cast<uint32_t>(::strlen(line.data()));
  std::array<iovec, 4> parts{{{&kind, 1}, {&to, sizeof to}, {&length, sizeof length}, {line.data(), length}}};
  shim::send(monitor_, parts);
  ::_exit(refused_status);
}

}  // namespace sbx::hook
