#pragma once

#include <functional>
#include <string>

#include "rules/policy.h"

namespace sbx {

struct CommandVerdict {
  Ruling ruling = Ruling::allow;
  std::string reason;
};

// The strictest rule that matches, or null. The first word is compared by its base name.
const CommandRule* strictest_rule(const std::vector<CommandRule>& rules, const Strings& argv);

CommandVerdict verdict_of(const CommandRule& rule);

// Whether a command's first word could lead to a program that only has the name of a read-only one.
using IsPlanted = std::function<bool(const std::string& word)>;

// For the command that a run starts: the rules, and under `untrusted` the list of read-only commands too.
CommandVerdict judge_command(const Policy& policy, const Strings& argv, const IsPlanted& is_planted = {});

// The same, and also the `ask` rules that a command plainly wrapped in `env` or `sh -c` will meet at its own exec.
CommandVerdict foresee_command(const Policy& policy, const Strings& argv);

}  // namespace sbx
