#pragma once

#include "base/environment.h"
#include "plan/plan.h"

namespace sbx::shell {

struct ShellPlanContent {
  const Plan& plan;
  std::string directory;
  const Environment& before;  // the shell's
  const Environment& after;
  Strings masked;      // the names of the policy's secrets
  bool execs = false;  // the process will start afresh, so its variables and its memory need no care
};

// The bytes of a hook::ShellPlan.
std::string pack_shell_plan(const ShellPlanContent& content);

// The values that are to be wiped wherever they lie in the shell's memory.
Strings values_to_wipe(const Environment& before, const Environment& after, const Strings& masked);

}  // namespace sbx::shell
