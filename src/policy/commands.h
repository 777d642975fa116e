#pragma once

#include <string>

#include "policy/policy.h"

namespace sbx {

struct CommandVerdict {
  Ruling ruling = Ruling::allow;
  std::string reason;
};

// The strictest rule that matches, or null. The first word is compared by its base name.
const CommandRule* strictest_rule(const std::vector<CommandRule>& rules, const Strings& argv);

CommandVerdict verdict_of(const CommandRule& rule);

// For the command that a run starts: the rules, and under `untrusted` the list of read-only commands too.
CommandVerdict judge_command(const Policy& policy, const Strings& argv);

// The same, and also the `ask` rules that a command plainly wrapped in `env` or `sh -c` will meet at its own exec.
CommandVerdict foresee_command(const Policy& policy, const Strings& argv);

}  // namespace sbx
