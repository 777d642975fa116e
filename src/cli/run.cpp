#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "cli/subcommands.h"
#include "monitor/approval/consent.h"
#include "monitor/launch.h"
#include "monitor/report_file.h"
#include "monitor/subtrees/nested_run.h"
#include "profile/agents/agent.h"
#include "profile/grants/policy_source.h"
#include "profile/options.h"
#include "shim/execute.h"

namespace sbx::cli {
namespace {

Outcome run_with_retry(Policy& policy, const Options& options, const Environment& environment, int report,
                       Starter& starter) {
  const off_t input_start = policy.approval.ask == Ask::on_failure ? ::lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
  const auto attempt = [&](Policy& rules) {
    protect_report(report, rules);
    Outcome outcome = launch(rules, options.operands, environment, starter);
    using Telling = Denials::Telling;
    const Telling untraced = outcome.exit_code == 0 ? Telling::notable : Telling::first;
    if (!options.has("quiet")) outcome.denials.tell(rules.mechanisms.trace ? Telling::every : untraced);
    return outcome;
  };
  const auto widen = [&](Strings flags) {
    flags.insert(flags.begin(), options.policy_flags.begin(), options.policy_flags.end());
    auto source = std::make_shared<PolicySource>();
    Policy wider = reload_policy(flags, environment, source.get());
    if (wider.files.workspace != policy.files.workspace || wider.profile != policy.profile) {
      throw Failure("the workspace or the profile is no longer that of the first try");
    }
    starter.grants.source = std::move(source);
    return wider;
  };
  Outcome first = attempt(policy);
  std::optional<Policy> wider = policy_for_retry(options.operands, first, policy, environment, widen);
  if (!wider) return first;
  if (input_start >= 0) ::lseek(STDIN_FILENO, input_start, SEEK_SET);
  return attempt(*wider);
}

}  // namespace

int run(const Options& options) {
  if (options.operands.empty()) throw Failure("no command was given", "try sbx run -- make test");

  Environment environment = own_environment();
  const std::optional<Policy> outer = enclosing_policy();
  auto source = std::make_shared<PolicySource>();
  Policy policy = load_policy(options.policy_flags, environment, outer ? &*outer : nullptr, source.get());
  const std::string name(base_name(options.operands.front()));
  if (contains(source->chain.built_ins, name) && contains(built_in_agent_names(), name)) return run_agent(options);
  const Fd report = open_report(options.value("report"), policy);
  close_descriptors_except({report.get()});
  std::optional<NestedRun> nested;
  if (outer) {
    environment = nested.emplace(std::move(policy), *outer, environment).environment();
    policy = nested->monitor_policy();
    if (!nested->needs_monitor() && !report) {
      check(::chdir(policy.places.start.c_str()), "enter " + policy.places.start);
      shim::execute(options.operands, assignments(environment));
    }
  }

  Starter starter = nested ? nested->starter() : Starter();
  if (!outer) starter.grants.source = std::move(source);
  starter.watchdog->watch_stream(report.get());
  try {
    const Outcome outcome = run_with_retry(policy, options, environment, report.get(), starter);
    if (report) write_report(report.get(), outcome);
    std::_Exit(outcome.exit_code);  // sooner than by freeing the policy
  } catch (const std::exception& error) {
    say(error);  // while the watchdog is still there
    return exit_status::refused;
  }
}

}  // namespace sbx::cli
