#pragma once

#include <seccomp.h>

#include <vector>

#include "plan/filter.h"
#include "rules/call_pattern.h"

namespace sbx {

struct SyscallRule {
  int number;
  uint32_t action;
  ArgumentTests tests;
};

// A reviewed call that no rule matches is allowed. No two rules with different actions match the same call.
std::vector<SyscallRule> syscall_rules(Traits traits);

std::vector<SyscallRule> subtree_syscall_rules(Traits refused, Traits relayed);

// What the supervisor itself may call. Anything else gives ENOSYS.
std::vector<SyscallRule> supervisor_syscall_rules(SupervisorRole role = SupervisorRole::plain);

struct NumberRange {
  uint32_t first, last;
};

// In rising order. Any other number gives ENOSYS.
std::vector<NumberRange> reviewed_syscalls();

}  // namespace sbx
