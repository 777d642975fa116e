#include "monitor/preparation.h"

#include <future>

#include "base/files.h"
#include "base/path.h"
#include "monitor/subtrees/agent_start.h"
#include "protocol/to_monitor.h"
#include "shim/execute.h"
#include "shim/mounts.h"
#include "shim/namespaces.h"
#include "shim/ruleset.h"
#include "shim/start.h"

namespace sbx {
namespace {

[[noreturn]] void give_up(const Channel& monitor, Obstacle::To what, const std::string& reason) {
  monitor.send(ToMonitor::obstacle, wire::encode(Obstacle{what, reason}));
  ::_exit(exit_status::refused);
}

[[noreturn]] void fail_to_start(const Channel& monitor, const std::string& reason) {
  monitor.send(ToMonitor::failure, reason);
  ::_exit(exit_status::refused);
}

void require_step(const shim::StartFailure& failure, const Channel& monitor) {
  if (!failure) return;
  const std::string cause = shortage_text(errno) != nullptr ? shortage_text(errno) : error_text(errno);
  const std::string reason = "cannot " + std::string(failure.action) + ": " + cause;
  if (failure.rules_out_supervisor) give_up(monitor, Obstacle::To::supervisor, reason);
  fail_to_start(monitor, reason);
}

[[noreturn]] void give_up_namespaces(const Attempt& attempt, const Channel& monitor, const Failure& failure) {
  const bool can_do_without = attempt.plan.has_landlock && attempt.policy.mechanisms.backend != Backend::namespaces;
  if (is_shortage(errno) && !can_do_without) fail_to_start(monitor, failure.what());
  give_up(monitor, Obstacle::To::namespaces, failure.what());
}

// Each takes about a millisecond, and neither needs the other. If no thread can be had, they take turns.
Rulesets build_network_and_rulesets(const Attempt& attempt, const Fd& program, const Channel& monitor) {
  if ((attempt.plan.namespaces & CLONE_NEWNET) == 0) return build_rulesets(attempt, program);
  std::future<Rulesets> rulesets = std::async([&] { return build_rulesets(attempt, program); });
  try {
    enter_network_namespace();
  } catch (const Failure& failure) {
    give_up_namespaces(attempt, monitor, failure);
  }
  return rulesets.get();
}

}  // namespace

Fd open_supervisor_program() {
  const std::string path = child_path(installation_root(), SBX_HELPER_DIR "/sbx-supervisor");
  return Fd(check(::open(path.c_str(), O_PATH | O_CLOEXEC), "open " + path));
}

void set_up_namespaces(const Attempt& attempt, const Channel& monitor) {
  try {
    if (attempt.plan.kept_capabilities == 0) {
      map_own_ids(attempt.user, attempt.group);
    } else if (!monitor.receive()) {  // the monitor maps the ids
      ::_exit(exit_status::refused);
    }
    apply_mounts(plan_mounts(attempt.plan, attempt.policy), attempt.plan.supervised);
  } catch (const ProcFailure& failure) {
    give_up(monitor, Obstacle::To::own_proc, failure.what());
  } catch (const Failure& failure) {
    give_up_namespaces(attempt, monitor, failure);
  }
}

Rulesets build_rulesets(const Attempt& attempt, const Fd& program, const std::vector<Grant>& more) {
  Ruleset of_command = command_ruleset(attempt.plan, attempt.policy, attempt.host);
  Ruleset of_supervisor = supervisor_ruleset(attempt.plan, attempt.policy, of_command);
  for (const int root : attempt.future_roots) {
    of_command.grants.push_back({.rights = landlock::reading, .file = root});
    of_supervisor.grants.push_back({.rights = landlock::reading | landlock::writing, .file = root});
  }
  of_supervisor.grants.insert(of_supervisor.grants.end(), more.begin(), more.end());
  // With no right to read there, a kept file cannot be linked or moved back to where it could be read.
  constexpr uint64_t keeping = landlock::writing & ~(landlock::make_sym | landlock::make_fifo | landlock::make_sock);
  if (attempt.journal_slot >= 0) of_supervisor.grants.push_back({.rights = keeping, .file = attempt.journal_slot});
  of_supervisor.grants.push_back({.rights = landlock::read_file, .file = program.get()});
  return {shim::build_ruleset(of_supervisor), shim::build_ruleset(of_command)};
}

void start_sandbox(const Attempt& attempt, Fd program, const Channel& monitor) {
  try {
    const Plan& plan = attempt.plan;
    if (plan.namespaces != 0) set_up_namespaces(attempt, monitor);
    check(::prctl(PR_SET_DUMPABLE, 0), "hide the monitor's memory");
    Rulesets rulesets = build_network_and_rulesets(attempt, program, monitor);
    const Fd of_commands = attempt.commands != nullptr ? build_commands_ruleset(attempt) : Fd();
    Filter filter = plan.confined ? filter_for(plan.supervision.traits) : Filter();
    // The directory from before the mounts lies beneath them.
    const std::string& directory = attempt.policy.places.start;
    if (plan.confined) check(shim::drop_privileges(plan.kept_capabilities) < 0 ? -1 : 0, "drop privileges");
    check(::chdir(directory.c_str()), "enter " + directory);

    shim::Start start;
    require_step(start.leave_supervisor_behind({.monitor = monitor.get(),
                                                .supervisor_program = program.release(),
                                                .supervisor_ruleset = rulesets.supervisor.release(),
                                                .command_ruleset = rulesets.command.release(),
                                                .filter = {static_cast<uint16_t>(filter.size()), filter.data()},
                                                .supervised = plan.supervised,
                                                .kept_capabilities = plan.kept_capabilities}),
                 monitor);
    require_step(start.confine_command(), monitor);
    if (attempt.command.empty()) ::_exit(0);
    if (attempt.commands != nullptr) describe_agent(*attempt.commands, of_commands);
    if (attempt.before_exec) attempt.before_exec();
    if (!monitor.send(ToMonitor::started)) ::_exit(exit_status::refused);
    for (const std::string& warning : attempt.warnings) say(warning);
    attempt.signals.restore();
    shim::execute(attempt.command, attempt.environment);
  } catch (const std::exception& error) {
    fail_to_start(monitor, error.what());
  }
}

}  // namespace sbx
