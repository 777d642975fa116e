#pragma once

#include <seccomp.h>

#include <vector>

#include "plan/filter.h"

namespace sbx {

struct SyscallRule {
  int number;
  uint32_t action;
  std::vector<scmp_arg_cmp> conditions;  // all must hold
};

// A reviewed call that no rule matches is allowed. No two rules with different actions match the same call.
std::vector<SyscallRule> syscall_rules(Traits traits);

struct NumberRange {
  uint32_t first, last;
};

// In rising order. Any other number gives ENOSYS.
std::vector<NumberRange> reviewed_syscalls();

}  // namespace sbx
