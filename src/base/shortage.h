#pragma once

#include <cerrno>

namespace sbx {

// Whether an errno says that a resource ran out, and so nothing about what the host supports.
constexpr bool is_shortage(int code) { return code == EMFILE || code == ENFILE || code == EAGAIN || code == ENOMEM; }

constexpr const char* too_many_descriptors = "Too many open files; raise ulimit -n";
constexpr const char* too_many_processes = "Too many processes; raise ulimit -u, or the cgroup's pids.max";

// Words that name the limit, for a step that makes a descriptor, a process or a thread. Null for any other errno.
constexpr const char* shortage_text(int code) {
  return code == EMFILE ? too_many_descriptors : code == EAGAIN ? too_many_processes : nullptr;
}

}  // namespace sbx
