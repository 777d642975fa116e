#include "hook/shell_monitor.h"

#include <sys/prctl.h>

#include <algorithm>

#include "base/channel_numbers.h"
#include "base/files.h"
#include "base/processes.h"
#include "hook/hook_options.h"
#include "hook/invocation.h"
#include "hook/launch_record.h"
#include "hook/shared_folder.h"
#include "hook/shell_starter.h"
#include "monitor/grants/grant_list.h"
#include "monitor/report_file.h"
#include "profile/grants/regrant.h"
#include "profile/places.h"
#include "protocol/shell.h"

namespace sbx::shell {
namespace {

static_assert(hook::refused_status == exit_status::refused &&
              Obstacle::To{hook::obstacle_to_supervisor} == Obstacle::To::supervisor);

pid_t child_named_in(const Strings& words) {
  const pid_t pid = words.empty() ? 0 : parse_number<pid_t>(words.front()).value_or(0);
  if (pid <= 0 || ::fcntl(monitor_channel, F_SETFD, FD_CLOEXEC) < 0) {
    throw Failure("this subcommand is for the shell hook alone", "see sbx-shell --help");
  }
  return pid;
}

// A shell that has met an obstacle to the supervisor is half confined, and cannot try again. So where the policy
// would let it go on without one, that is found out beforehand.
void examine_host(const Policy& policy, Starter& starter) {
  Host& host = starter.host.emplace(probe_host());
  if (policy.unconfined || !policy.mechanisms.supervisor) return;
  Host without = host;
  without.why_no_supervisor = "suppose so";
  const Plan plan = make_plan(policy, without, starter.run_kind);
  starter.layout = plan.layout;
  if (policy.mechanisms.best_effort || std::ranges::all_of(plan.guarantees, &Guarantee::enforced)) {
    dry_run(policy, host, starter.run_kind);
  }
}

// If the newer grants can no longer be checked, the shell does without them. It never gets a revoked one back.
BuiltPolicy plan_again(const Policy& policy, const PolicySource& source, const Grants& grants) {
  try {
    return regrant(policy, source, grants, SandboxState::starting);
  } catch (const Failure& failure) {
    if (!std::ranges::all_of(source.grants, [&](const UserGrant& grant) { return contains(grants, grant); })) throw;
    BuiltPolicy built = regrant(policy, source, source.grants, SandboxState::starting);
    say(std::string("this shell lacks the grants that were made since the launch: ") + failure.what());
    return built;
  }
}

// The launch's policy, with the grants and safeguards that it has gained since. Takes the launch's source.
Policy join_launch(Launch& launch, WaitingShell& shell, Starter& starter) {
  const std::string list = grants_path(launch.launcher);
  const Grants grants = GrantList({}, list).read();
  const bool has_launchs_tmp = !launch.policy.places.private_tmp.empty();
  Policy policy = std::move(launch.policy);
  policy.tools.in_hooked_shell = true;
  if (launch.is_outdated || wire::encode(grants) != wire::encode(launch.source.grants)) {
    shell.group = group_name(policy);
    BuiltPolicy built = plan_again(policy, launch.source, grants);
    policy = std::move(built.policy);
    launch.source.grants = std::move(built.grants);
  }
  starter.tmp = has_launchs_tmp ? Scratch::Tmp::borrowed : Scratch::Tmp::own;
  starter.grants = {std::make_shared<PolicySource>(std::move(launch.source)), launch.launcher, list};
  return policy;
}

// The shell's parent is to see what it would have seen without sbx.
int end_as(const Outcome& outcome) {
  if (outcome.exit_code == exit_status::signal_base + outcome.signal && outcome.signal != 0) {
    std::ignore = ::signal(outcome.signal, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, outcome.signal);
    ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    std::ignore = ::raise(outcome.signal);
  }
  return outcome.exit_code;
}

}  // namespace

int be_monitor(const Strings& words) {
  check(::prctl(PR_SET_DUMPABLE, 0), "hide the monitor's memory");
  WaitingShell shell{{child_named_in(words), Channel(Fd(monitor_channel))}, own_environment()};
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);  // the shell had blocked them all for the fork
  const RunKind run_kind = contains(words.at(1), 'i') ? RunKind::interactive_shell : RunKind::shell;
  const bool is_launched = words.size() > 2 && words[2] == launched_word;
  Options options = parse_hook_options({words.begin() + (is_launched ? 3 : 2), words.end()});
  shell.execs = !options.operands.empty();
  const Strings command = shell.execs ? options.operands : arguments_of(shell.child.pid);

  Starter starter{run_kind,
                  [&](Monitor& monitor, const Attempt& attempt) { return start_shell(shell, monitor, attempt); }};
  // Under a launch, all that a shell will do is in its -c text. Otherwise each program is judged as it starts.
  starter.judges_command = is_launched && read_invocation(command).text.has_value();
  Environment outside = shell.variables;
  Policy policy;
  if (is_launched) {
    Launch launch = require_launch();
    shell.lifeline = open_lifeline(launch);
    shell.new_folders = open_new_folders(launch);
    restore_variables(launch, outside);
    options = parse_hook_options(launch.options);
    policy = join_launch(launch, shell, starter);
    starter.host = examined_host(launch);
    starter.shared_answers = answers_path(launch);
  } else {
    auto source = std::make_shared<PolicySource>();
    policy = load_hook_policy(options.policy_flags, outside, nullptr, source.get());
    starter.grants.source = std::move(source);
  }
  policy.tools.in_hooked_shell = true;
  // Unlike a command, a shell stays where it is: the rest of its script counts on that.
  policy.places.start = real_path(".", "the current directory");
  const Fd report = open_report(options.value("report"), policy);
  protect_report(report.get(), policy);
  close_descriptors_except({monitor_channel, report.get(), shell.lifeline.get(), shell.new_folders.get()});
  if (!starter.host) examine_host(policy, starter);

  shell.quiet = options.has("quiet");
  shell.additions.emplace(options_variable, fingerprint(options));
  // zsh keeps its here-documents there, whatever $TMPDIR says.
  if (policy.places.tmpdir_is_private) shell.additions["TMPPREFIX"] = policy.places.private_tmp + "/zsh";
  starter.watchdog->watch_stream(report.get());
  try {
    const Outcome outcome = launch(policy, command, outside, starter);
    if (shell.child.channel) outcome.denials.tell(Denials::Telling::first);  // it was not admitted
    if (report) write_report(report.get(), outcome);
    std::_Exit(end_as(outcome));  // sooner than by freeing the policy
  } catch (const std::exception& error) {
    say(error);  // while the watchdog is still there
    return exit_status::refused;
  }
}

}  // namespace sbx::shell
