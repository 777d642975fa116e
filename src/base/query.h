#pragma once

#include <sys/prctl.h>

// How a confined process talks to its sandbox: a prctl option that no kernel has, answered by the seccomp filter or
// the supervisor. No path or variable is involved, so there is nothing to forge or to lose.
namespace sbx {

constexpr int query_option = 0x53425821;

// The filter refuses Landlock, since what the supervisor performs would bypass a further ruleset. sbx tells the
// supervisor of its own rulesets, and marks those calls with this in their fifth argument.
constexpr long own_landlock_call = query_option;

enum class Query : unsigned long {  // NOLINT(performance-enum-size): a syscall argument
  is_confined,                      // 0 from the filter itself
  handshake,                        // 0 once the supervisor has read the byte at the argument
  policy,                           // a descriptor that holds the encoded Policy, so many sandboxes further out
  channel,                          // a descriptor of a Channel to the monitor
  end_step,                         // the journal's step so far, or 0; the argument is null, or text that names it
  shared_socket,  // for a pid and a descriptor in a shell that shares this sandbox: the socket's inode

  // See protocol/subtrees.h.
  supervision,     // a descriptor that holds the encoded Supervision
  new_subtree,     // for the address and size of a SubtreeRequest: a descriptor of a Channel
  enter_subtree,   // for its mark
  describe_agent,  // a descriptor of a Channel
  start_command,   // the same, and the caller is now among the agent's commands
};

inline int query_sandbox(Query query, const void* argument = nullptr, unsigned long size = 0) {
  return ::prctl(query_option, query, argument, size, 0UL);
}

inline bool is_confined() { return query_sandbox(Query::is_confined) == 0; }

}  // namespace sbx
