#pragma once

#include <sys/prctl.h>

// How a confined process talks to its sandbox: a prctl option that no kernel has, answered by the seccomp filter or
// the supervisor. No path or variable is involved, so there is nothing to forge or to lose.
namespace sbx {

constexpr int query_option = 0x53425821;

enum class Query : unsigned long {  // NOLINT(performance-enum-size): a syscall argument
  is_confined,                      // 0 from the filter itself
  handshake,                        // 0 once the supervisor has read the byte at the argument
  policy,                           // a descriptor that holds the encoded Policy
  channel,                          // a descriptor of a Channel to the monitor
  end_step,                         // the journal's step so far, or 0; the argument is null, or text that names it
  shared_socket,  // for a pid and a descriptor in a shell that shares this sandbox: the socket's inode
};

inline int query_sandbox(Query query, const void* argument = nullptr) {
  return ::prctl(query_option, query, argument, 0UL, 0UL);
}

inline bool is_confined() { return query_sandbox(Query::is_confined) == 0; }

}  // namespace sbx
