#pragma once

#include <cerrno>

namespace sbx {

// Whether an errno says that a resource ran out, and so nothing about what the host supports.
constexpr bool is_shortage(int code) {
  return code == EMFILE || code == ENFILE || code == ETOOMANYREFS || code == EAGAIN || code == ENOMEM;
}

constexpr const char* too_many_descriptors = "Too many open files; raise ulimit -n";
constexpr const char* too_many_processes = "Too many processes; raise ulimit -u, or the cgroup's pids.max";
// The kernel counts the unread descriptors in all of a user's sockets against the limit of the next sender.
constexpr const char* too_many_in_flight = "Too many open files wait in your programs' sockets; raise ulimit -n";

// Words that name the limit, for an errno that says that descriptors ran out. Null for any other.
constexpr const char* descriptor_shortage_text(int code) {
  return code == EMFILE ? too_many_descriptors : code == ETOOMANYREFS ? too_many_in_flight : nullptr;
}

// The same, for a step that may also make a process or a thread.
constexpr const char* shortage_text(int code) {
  return code == EAGAIN ? too_many_processes : descriptor_shortage_text(code);
}

}  // namespace sbx
