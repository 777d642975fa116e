#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "hook/agent_sandboxes.h"
#include "hook/commands.h"
#include "hook/hook_options.h"
#include "hook/launch_record.h"
#include "hook/nested.h"
#include "monitor/approval/outside.h"
#include "monitor/grants/control_socket.h"
#include "monitor/launch.h"
#include "shim/execute.h"

namespace sbx::shell {
namespace {

// A host that cannot hold the policy is better found out now than at the agent's first command.
std::vector<Obstacle> dry_run_shell(const Policy& policy) {
  Host host = probe_host();
  for (const std::string& warning : require_guarantees(dry_run(policy, host, RunKind::shell), policy, host))
    say(warning);
  std::vector<Obstacle> obstacles{{Obstacle::To::namespaces, host.why_no_namespaces},
                                  {Obstacle::To::supervisor, host.why_no_supervisor}};
  std::erase_if(obstacles, [](const Obstacle& obstacle) { return obstacle.reason.empty(); });
  return obstacles;
}

// bash expands the value of BASH_ENV.
std::string escaped_for_bash(std::string_view path) {
  std::string escaped;
  for (const char letter : path)
    escaped += contains(std::string_view("$`\\"), letter) ? std::string{'\\', letter} : std::string{letter};
  return escaped;
}

// No one variable catches the shells of every agent, but these four do together.
Environment hook_shells(Launch& launch, Environment environment) {
  const std::string folder = launch_folder();
  if (contains(folder, ':')) throw Failure("sbx is installed under a name with a colon, which PATH cannot hold");
  for (const char* file : {"bash-env", ".zshenv", "sh/sh"}) {
    check(::access(child_path(folder, file).c_str(), R_OK), "read " + child_path(folder, file));
  }
  for (const char* name : {"BASH_ENV", "ZDOTDIR", "SHELL"}) {
    if (environment.contains(name)) launch.originals.push_back({name, environment.at(name)});
  }

  const std::string modes = value_of(environment, "SHELLOPTS");
  if (environment.contains("POSIXLY_CORRECT") || environment.contains("POSIX_PEDANTIC") ||
      contains(split(modes, ':'), "posix") || contains(split(modes, ':'), "privileged")) {
    throw Failure("bash would start in POSIX or privileged mode, where it skips the hook",
                  "unset POSIXLY_CORRECT, POSIX_PEDANTIC and SHELLOPTS");
  }

  // The agent itself may be a script for one of these shells, so an earlier command must not have supplied it.
  const std::string trusted_path = value_of(trusted_environment(launch.policy, environment), "PATH") + ":/usr/bin:/bin";
  const std::string path = environment.contains("PATH") ? environment.at("PATH") : "/usr/bin:/bin";
  std::string users_shell = value_of(environment, "SHELL");
  if (!users_shell.starts_with('/')) users_shell = find_shell("bash", trusted_path);
  if (users_shell.empty()) users_shell = "/bin/sh";
  const std::string users_name(contains(wrapped_shells, base_name(users_shell)) ? base_name(users_shell) : "shell");
  std::string wrappers;
  for (const std::string_view name : wrapped_shells) {
    const std::string program = name == users_name ? users_shell
                                : name == "shell"  ? ""
                                                   : find_shell(name, trusted_path);
    if (program.empty()) continue;
    launch.shells.push_back({std::string(name), program});
    if (name != "shell") wrappers += child_path(folder, name) + ':';
  }
  environment["PATH"] = wrappers + path;
  environment["SHELL"] = folder + '/' + users_name + '/' + users_name;
  environment["BASH_ENV"] = escaped_for_bash(folder + "/bash-env");
  environment["ZDOTDIR"] = folder;
  // A first-level bash with a socket on stdin takes itself for a remote login, and skips BASH_ENV.
  if (parse_number<int>(value_of(environment, "SHLVL")).value_or(0) < 1) environment["SHLVL"] = "1";
  // Agents have their shells leave notes in temporary files, such as the directory that a command ended in.
  if (const Places& places = launch.policy.places; places.tmpdir_is_private) {
    environment["TMPDIR"] = environment["CLAUDE_CODE_TMPDIR"] = places.private_tmp;
  }
  return environment;
}

// Stands in for the agent until it ends, and returns its wait status. Every signal must be blocked.
int wait_for_agent(pid_t agent, EventLoop& loop) {
  sigset_t all;
  sigfillset(&all);
  const Fd signals(check(::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
  loop.watch(signals.get(), [] {});
  while (true) {
    loop.run_once();
    signalfd_siginfo arrived{};
    const int signal = ::read(signals.get(), &arrived, sizeof arrived) > 0 ? static_cast<int>(arrived.ssi_signo) : 0;
    // The terminal signals the whole group, so the agent has its own. Only a hangup goes to the leader alone.
    if (signal > 0 && signal != SIGCHLD && (arrived.ssi_code != SI_KERNEL || signal == SIGHUP)) ::kill(agent, signal);
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (pid == agent && !WIFSTOPPED(status)) return status;
      if (pid == agent && open_at(AT_FDCWD, "/dev/tty", O_RDONLY | O_NONBLOCK)) std::ignore = ::raise(SIGSTOP);
    }
  }
}

// The shells' monitors get a moment to write their logs and clean up.
void end_the_rest() {
  for (const pid_t child : children_of(::getpid())) ::kill(child, SIGTERM);
  for (int milliseconds = 0; milliseconds < 1000; ++milliseconds) {
    pid_t reaped = 0;
    while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (reaped < 0) return;
    ::usleep(1000);
  }
  kill_descendants();
}

int run_agent(Launch& launch, const Environment& environment) {
  const Scratch scratch(launch.policy.places, launch.is_held ? Scratch::Tmp::borrowed : Scratch::Tmp::own);
  LaunchFiles files;
  check(::prctl(PR_SET_DUMPABLE, 1), "let shells read the policy");
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  const SignalRelay signals;
  launch.launcher = ::getpid();
  GrantList(Grants(), grants_path(launch.launcher)).add(launch.source.grants);
  LiveGrants grants(launch.policy, {std::make_shared<PolicySource>(launch.source), 0, grants_path(launch.launcher)});
  EventLoop loop;
  ControlSocket control(grants, loop);
  if (!launch.is_held) control.open(SandboxKind::launch, launch.command);
  const pid_t agent = check(::fork(), "start the agent");
  if (agent == 0) {
    try {
      launch.agent = ::getpid();
      files.seal(launch);
      signals.restore();
      shim::execute(launch.command, assignments(environment));
    } catch (const std::exception& error) {
      say(error);
      ::_exit(exit_status::refused);
    }
  }
  launch.agent = agent;
  grants.on_change([&](const Policy& /*policy*/) {
    launch.is_outdated = true;
    files.replace_record(launch);
    return Strings();
  });
  if (!launch.is_held) grants.keep_current(loop);
  const int status = wait_for_agent(agent, loop);
  files.lifeline.reset();
  end_the_rest();
  return WIFSIGNALED(status) ? exit_status::signal_base + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

int launch_agent(const Strings& words) {
  const std::optional<Options> options = parse_options(launch_usage(), words);
  if (!options) return 0;
  if (options->operands.empty()) throw Failure("no agent was given", "try sbx-shell launch -- claude");

  Environment environment = own_environment();
  if (const std::optional<Launch> enclosing = find_launch()) restore_variables(*enclosing, environment);
  const std::optional<Policy> outer = enclosing_policy();
  Launch launch{.command = options->operands, .options = option_words(*options), .is_held = outer.has_value()};
  launch.policy = load_hook_policy(options->policy_flags, environment, outer ? &*outer : nullptr, &launch.source);
  if (outer) {
    require_held(*outer, launch.policy);
  } else {
    launch.obstacles = dry_run_shell(launch.policy);
  }
  check(::chdir(launch.policy.places.start.c_str()), "enter " + launch.policy.places.start);
  environment["PWD"] = launch.policy.places.start;
  const std::string warning = own_sandbox_warning(launch.command, environment, launch.policy.files.workspace);
  if (!warning.empty() && !launch.policy.unconfined) say(warning);
  return run_agent(launch, hook_shells(launch, std::move(environment)));
}

}  // namespace sbx::shell
