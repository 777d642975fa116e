#include "launch/inside.h"

#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/inquiry.h"
#include "base/processes.h"
#include "base/shortage.h"
#include "launch/keeper.h"
#include "launch/mounts.h"
#include "launch/namespaces.h"
#include "shim/execute.h"
#include "supervisor/notes.h"

namespace sbx {
namespace {

[[noreturn]] void give_up(const Channel& monitor, Obstacle::To what, const std::string& reason) {
  monitor.send(Note::obstacle, wire::encode(Obstacle{what, reason}));
  ::_exit(exit_status::refused);
}

[[noreturn]] void fail(const Channel& monitor, const std::string& reason) {
  monitor.send(Note::failure, reason);
  ::_exit(exit_status::refused);
}

// A limit that is too low is no reason to go on without a supervisor.
[[noreturn]] void give_up_supervisor(const Channel& monitor, const std::string& action, int code) {
  const std::string reason = "cannot " + action + ": " + error_text(code);
  if (is_shortage(code)) fail(monitor, reason);
  give_up(monitor, Obstacle::To::supervisor, reason);
}

void confine_supervisor(const Start& start) {
  const Fd ruleset = shim::build_ruleset(supervisor_ruleset(start.plan, start.policy, start.host));
  const shim::Applied applied = shim::confine({start.plan.kept_capabilities, ruleset.get()});
  if (applied.error != 0) throw Failure(shim::describe(applied));
}

void install_filter(const Start& start, const Channel& supervisor, const Channel& monitor) {
  const Plan& plan = start.plan;
  Filter filter = filter_for(plan.traits);
  ::prctl(PR_SET_DUMPABLE, 1);
  const shim::Applied applied = shim::confine(
      {plan.kept_capabilities, -1, {static_cast<uint16_t>(filter.size()), filter.data()}, plan.supervised});
  if (applied.error != 0 && plan.supervised && applied.step == shim::Applied::Step::seccomp) {
    give_up_supervisor(monitor, "install a seccomp listener", applied.error);
  }
  if (applied.error != 0) fail(monitor, shim::describe(applied));
  if (!plan.supervised) return;
  if (!supervisor.send(0, {}, {Fd(applied.listener).get()})) fail(monitor, "cannot reach the supervisor");
  if (inquire(Inquiry::handshake, &plan) != 0) give_up_supervisor(monitor, "read the command's memory", errno);
}

void confine_command(const Start& start, const SharedRuleset& shared, const Channel& supervisor,
                     const Channel& monitor) {
  if (shared.ruleset) {
    const Ruleset rest = command_ruleset(start.plan, start.policy, start.host, Grants::on_own_mounts);
    shim::add_grants(shared.ruleset.get(), rest);
    shim::add_standard_streams(shared.ruleset.get(), rest.handled);
  }
  install_filter(start, supervisor, monitor);
  if (!shared.ruleset) return;
  if (!shared.done.receive()) ::_exit(exit_status::refused);
  const shim::Applied applied = shim::confine({start.plan.kept_capabilities, shared.ruleset.get()});
  if (applied.error != 0) fail(monitor, shim::describe(applied));
}

// Runs between fork and exec.
[[noreturn]] void become_command(const Start& start, const SharedRuleset& shared, const Channel& supervisor,
                                 const Channel& monitor) {
  if (start.plan.confined) confine_command(start, shared, supervisor, monitor);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (start.command.empty()) ::_exit(0);
  for (const std::string& warning : start.warnings) say(warning);
  start.signals.restore();
  shim::execute(start.command, start.environment);
}

}  // namespace

void become_keeper() {
  ::prctl(PR_SET_PDEATHSIG, SIGCONT);  // one that is stopped when the monitor dies must still end the tree
  // The supervisor holds descriptors for the whole tree, so the limit of one process is too low for it.
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void set_up_namespaces(const Start& start, Surroundings& around, const Channel& monitor) {
  try {
    if (start.plan.kept_capabilities == 0) {
      map_own_ids(start.user, start.group);
    } else if (!monitor.receive()) {  // the monitor maps the ids
      ::_exit(exit_status::refused);
    }
    apply_mounts(plan_mounts(start.plan, start.policy), start.plan.supervised);
    if ((start.plan.namespaces & CLONE_NEWNET) != 0) {
      around.host_listeners = Listeners::open_socket();
      enter_network_namespace();
    }
  } catch (const ProcFailure& failure) {
    give_up(monitor, Obstacle::To::own_proc, failure.what());
  } catch (const Failure& failure) {
    const bool can_do_without = start.plan.has_landlock && start.policy.mechanisms.backend != Backend::namespaces;
    if (is_shortage(errno) && !can_do_without) fail(monitor, failure.what());
    give_up(monitor, Obstacle::To::namespaces, failure.what());
  }
}

void run_inside(const Start& start, const SharedRuleset& shared, Surroundings around, const Channel& monitor) {
  try {
    if (start.plan.namespaces != 0) set_up_namespaces(start, around, monitor);
    check(::prctl(PR_SET_DUMPABLE, 0), "hide the supervisor's memory");
    check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
    if (start.plan.confined) confine_supervisor(start);
    // The directory from before the mounts lies beneath them.
    const std::string& directory = start.policy.places.start;
    check(::chdir(directory.c_str()), "enter " + directory);

    auto [to_command, to_supervisor] = Channel::make_pair();
    const pid_t command = ::fork();
    if (command < 0 && errno == EAGAIN) throw Failure(std::string("cannot start the command: ") + too_many_processes);
    check(command, "start the command");
    if (command == 0) become_command(start, shared, to_supervisor, monitor);
    to_supervisor.close();
    become_keeper();
    std::optional<Message> handed = start.plan.supervised ? to_command.receive() : std::nullopt;
    to_command.close();
    Fd listener = handed && !handed->descriptors.empty() ? std::move(handed->descriptors.front()) : Fd();
    supervise(command, std::move(listener), start.policy, std::move(around), monitor);
  } catch (const std::exception& error) {
    fail(monitor, error.what());
  }
}

void supervise(pid_t command, Fd listener, const Policy& policy, Surroundings around, const Channel& monitor) {
  ::setpgid(0, 0);  // out of reach of the terminal, and of a signal to the command's group
  std::ignore = ::chdir("/");
  ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no thread runs yet, and each would map a heap
  std::optional<Supervisor> supervisor;
  if (listener) supervisor.emplace(policy, std::move(around), monitor).serve(std::move(listener));
  release_standard_streams();
  keep(command, policy.process, supervisor ? &*supervisor : nullptr, monitor);
}

}  // namespace sbx
