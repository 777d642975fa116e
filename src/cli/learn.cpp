#include "migrate/learn.h"

#include "base/files.h"
#include "base/host.h"
#include "base/path.h"
#include "base/processes.h"
#include "cli/subcommands.h"
#include "monitor/launch.h"
#include "profile/language/flag_keys.h"
#include "profile/language/values.h"
#include "profile/options.h"
#include "profile/places.h"

namespace sbx::cli {
namespace {

// A flag's path starts at the current directory, and a profile's at the workspace.
std::string anchored(const std::string& path) {
  if (with_tilde(path).find_first_of("/~:@") == 0 || path.starts_with("**/")) return path;
  std::string full = real_path(".", "the current directory");
  for (const std::string_view name : split(path, '/')) {
    if (name != ".") full = child_path(full, name);
  }
  return full;
}

// Stdout is for the profile alone.
Outcome launch_with_output_on_stderr(const Policy& policy, const Strings& command, const Environment& environment) {
  close_descriptors_except({});
  const Fd output(check(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "keep stdout"));
  check(::dup2(STDERR_FILENO, STDOUT_FILENO), "redirect the command's output");
  Outcome outcome = launch(policy, command, environment);
  check(::dup2(output.get(), STDOUT_FILENO), "restore stdout");
  return outcome;
}

}  // namespace

int learn(const Options& options) {
  if (options.operands.empty()) throw Failure("no command was given", "try sbx learn -- make test > make.toml");
  if (enclosing_policy()) throw Failure("cannot learn inside a sandbox, whose denials only its own sbx sees");

  const Environment environment = own_environment();
  Policy policy = load_policy(options.policy_flags, environment);
  if (policy.unconfined) throw Failure("there is nothing to learn under danger-full-access, which denies nothing");
  policy.mechanisms.trace = true;
  // A mount namespace leaves unreadable paths out altogether, and a program that looks first then tries nothing.
  if (policy.mechanisms.backend == Backend::automatic && probe_host().landlock.abi > 0)
    policy.mechanisms.backend = Backend::landlock;
  policy.network.proxy = policy.network.proxy || !policy.network.enabled;
  // What a person allows in passing would be missing from the profile.
  if (policy.approval.ask != Ask::untrusted) policy.approval.ask = Ask::never;

  const Outcome outcome = launch_with_output_on_stderr(policy, options.operands, environment);
  LearnedFrom run{.command = options.operands};
  for (const GivenFlag& flag : named_policy_flags(options.policy_flags)) {
    run.flags.emplace_back(flag.name, flag_takes_path(flag.name) ? anchored(flag.value) : flag.value);
  }
  for (size_t index = 0; const CountedDenial& counted : outcome.denials.all()) {
    const bool was_felt = outcome.denials.was_felt(index++) || outcome.exit_code != 0;
    (was_felt ? run.denials : run.unfelt).push_back(counted.denial);
  }
  print(learned_profile(policy, run));
  if (outcome.denials.dropped() > 0) say("there were too many denials to keep them all");
  if (outcome.exit_code != 0) {
    say("the command ended with status " + std::to_string(outcome.exit_code) + ", so it may need more than this");
  }
  return 0;
}

}  // namespace sbx::cli
