#include "cli/subcommands.h"
#include "monitor/launch.h"
#include "profile/language/values.h"
#include "profile/options.h"
#include "rules/commands.h"

namespace sbx::cli {

int check_command(const Options& options) {
  if (options.operands.empty()) throw Failure("no command to check", "usage: sbx check [OPTIONS] -- CMD [ARG...]");

  const std::optional<Policy> outer = enclosing_policy();
  const Policy policy = load_policy(options.policy_flags, own_environment(), outer ? &*outer : nullptr);
  const CommandVerdict verdict = foresee_command(policy, options.operands);
  print(word_for(verdict.ruling) + '\n');
  if (verdict.ruling == Ruling::allow) return 0;
  say(verdict.reason);
  return 1;
}

}  // namespace sbx::cli
