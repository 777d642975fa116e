#include "shell/roles.h"

#include <sys/prctl.h>

#include <algorithm>

#include "base/files.h"
#include "base/processes.h"
#include "cli/report_file.h"
#include "policy/places.h"
#include "shell-integration/protocol.h"
#include "shell/hook_options.h"
#include "shell/invocation.h"
#include "shell/launch_record.h"
#include "shell/shell_starter.h"
#include "supervisor/notes.h"
#include "supervisor/terminals.h"

namespace sbx::shell {
namespace {

static_assert(hook::refused_status == exit_status::refused && Note{hook::obstacle_note} == Note::obstacle &&
              Note{hook::failure_note} == Note::failure &&
              Obstacle::To{hook::obstacle_to_supervisor} == Obstacle::To::supervisor);

pid_t child_named_in(const Strings& words) {
  const pid_t pid = words.empty() ? 0 : parse_number<pid_t>(words.front()).value_or(0);
  if (pid <= 0 || ::fcntl(hook::monitor_channel, F_SETFD, FD_CLOEXEC) < 0) {
    throw Failure("this subcommand is for the shell hook alone", "see sbx-shell --help");
  }
  return pid;
}

void set_signal_mask(int (*fill)(sigset_t*)) {
  sigset_t signals;
  fill(&signals);
  ::pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

// A shell that has met an obstacle to the supervisor is half confined, and cannot try again. So where the policy
// would let it go on without one, that is found out beforehand.
void examine_host(const Policy& policy, Starter& starter) {
  Host& host = starter.host.emplace(probe_host());
  if (policy.unconfined || !policy.mechanisms.supervisor) return;
  Host without = host;
  without.why_no_supervisor = "suppose so";
  const Plan plan = make_plan(policy, without, starter.shape);
  starter.layout = plan.layout;
  if (policy.mechanisms.best_effort || std::ranges::all_of(plan.guarantees, &Guarantee::enforced)) {
    rehearse(policy, host, starter.shape);
  }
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

[[noreturn]] void supervise_shell(pid_t shell, const Channel& monitor) {
  check(::prctl(PR_SET_DUMPABLE, 0), "hide the supervisor's memory");
  close_descriptors_except({hook::monitor_channel, hook::shell_channel});
  set_signal_mask(sigfillset);
  become_keeper();
  std::ignore = ::signal(SIGCHLD, SIG_DFL);

  Surroundings around{.denials_are_shown = true};
  std::optional<Policy> policy;
  while (!policy) {
    std::optional<Message> item = monitor.receive();
    if (!item || item->descriptors.size() != 1) throw Failure("the monitor has gone");
    Fd& descriptor = item->descriptors.front();
    if (item->is(hook::Item::state)) {
      around.state = std::move(descriptor);
    } else if (item->is(hook::Item::host_root)) {
      around.host_root = std::move(descriptor);
    } else if (item->is(hook::Item::shared_folder)) {
      around.shared_folder = std::move(descriptor);
    } else if (item->is(hook::Item::new_folders)) {
      around.new_folders = std::move(descriptor);
    } else {
      around.work = wire::decode<Supervision>(item->body);
      policy = wire::decode<Policy>(read_all(descriptor.get(), 64 << 20).value_or({}));
    }
  }

  Channel to_shell{Fd(hook::shell_channel)};
  std::optional<Message> handed = to_shell.receive();
  around.inherits_terminal = around.work.signals && Terminals::may_be_held_by(shell);
  to_shell.send(0);
  to_shell.close();
  Fd listener = handed && !handed->descriptors.empty() ? std::move(handed->descriptors.front()) : Fd();
  supervise(shell, std::move(listener), *policy, std::move(around), monitor);
}

}  // namespace

int be_monitor(const Strings& words) {
  check(::prctl(PR_SET_DUMPABLE, 0), "hide the monitor's memory");
  WaitingShell shell{{child_named_in(words), Channel(Fd(hook::monitor_channel))}, own_environment()};
  set_signal_mask(sigemptyset);  // the shell had blocked them all for the fork
  const Shape shape = contains(words.at(1), 'i') ? Shape::interactive_shell : Shape::shell;
  const bool is_launched = words.size() > 2 && words[2] == launched_word;
  Options options = parse_hook_options({words.begin() + (is_launched ? 3 : 2), words.end()});
  shell.execs = !options.operands.empty();
  const Strings command = shell.execs ? options.operands : arguments_of(shell.child.pid);

  Starter starter{shape, [&](Monitor& monitor, const Start& start) { return start_shell(shell, monitor, start); }};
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
    policy = std::move(launch.policy);
    starter.host = examined_host(launch);
    starter.shared_answers = answers_path(launch);
    starter.tmp = Scratch::Tmp::borrowed;
  } else {
    policy = load_hook_policy(options.policy_flags, outside);
  }
  // Unlike a command, a shell stays where it is: the rest of its script counts on that.
  policy.places.start = real_path(".", "the current directory");
  const Fd report = open_report(report_path(options), policy);
  protect_report(report.get(), policy);
  close_descriptors_except({hook::monitor_channel, report.get(), shell.lifeline.get(), shell.new_folders.get()});
  if (!starter.host) examine_host(policy, starter);

  shell.quiet = has_switch(options, "quiet");
  shell.additions.emplace(options_variable, fingerprint(options));
  // zsh keeps its here-documents there, whatever $TMPDIR says.
  if (policy.places.tmpdir_is_private) shell.additions["TMPPREFIX"] = policy.places.private_tmp + "/zsh";
  starter.watchdog->watch_stream(report.get());
  try {
    const Outcome outcome = launch(policy, command, outside, starter);
    if (shell.child.channel) outcome.denials.tell(true);  // it was not admitted
    if (report) write_report(report.get(), outcome);
    std::_Exit(end_as(outcome));  // sooner than by freeing the policy
  } catch (const std::exception& error) {
    say(error);  // while the watchdog is still there
    return exit_status::refused;
  }
}

void be_supervisor(const Strings& words) {
  const pid_t shell = child_named_in(words);
  const Channel monitor{Fd(hook::monitor_channel)};
  try {
    supervise_shell(shell, monitor);
  } catch (const std::exception& error) {
    monitor.send(Note::failure, error.what());
  }
  ::_exit(exit_status::refused);
}

}  // namespace sbx::shell
