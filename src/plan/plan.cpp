#include "plan/plan.h"

#include <linux/capability.h>
#include <sched.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "plan/guarantees.h"
#include "plan/layout.h"

namespace sbx {
namespace {

bool reaches_host_network(const NetworkPolicy& network) {
  return network.enabled || network.proxy || network.loopback == Loopback::host || !network.allow_ports.empty() ||
         !network.listen_ports.empty() || !network.forwards.empty() ||
         std::ranges::any_of(network.allow_sockets, [](const std::string& name) { return name.starts_with('@'); });
}

int choose_namespaces(const Plan& plan, const Policy& policy, const Host& host, Shape shape) {
  if (policy.mechanisms.backend == Backend::landlock || !why_no_namespaces(plan, policy, host).empty()) return 0;
  int namespaces = CLONE_NEWUSER | CLONE_NEWNS;
  if (!policy.process.host_ipc) namespaces |= CLONE_NEWIPC;
  if (shape != Shape::command) return namespaces;
  // With the host's /proc, pids inside and the names of their folders there would disagree.
  if (host.why_no_own_proc.empty()) namespaces |= CLONE_NEWPID;
  if (!reaches_host_network(policy.network)) namespaces |= CLONE_NEWNET;
  return namespaces;
}

void require_a_backend(const Plan& plan, const Policy& policy, const Host& host) {
  const Backend asked = policy.mechanisms.backend;
  const std::string no_landlock = "Landlock is missing (" + error_text(host.landlock.error) + ")";
  const std::string no_namespaces = "namespaces do not work (" + why_no_namespaces(plan, policy, host) + ")";
  const std::string for_namespaces = host.why_no_namespaces.empty() ? "leave that path out" : namespace_remedy();
  if (asked == Backend::landlock && !plan.has_landlock) throw Failure(no_landlock, landlock_remedy(host));
  if (asked == Backend::namespaces && plan.namespaces == 0) throw Failure(no_namespaces, for_namespaces);
  // With no file rules the filter alone still holds something, and the guarantees say what is missing.
  if (plan.has_landlock || plan.namespaces != 0 || policy.files.unrestricted) return;
  throw Failure("this host can confine nothing: " + no_landlock + ", and " + no_namespaces,
                "either " + landlock_remedy(host) + "\nor " + for_namespaces);
}

Supervision share_out(const Plan& plan, const Policy& policy, const Host& host, const Layout& layout, Shape shape) {
  const landlock::Handled& handles = host.landlock.handles;
  Supervision work{
      .kernel_guards_unix =
          (handles.files & landlock::resolve_unix) != 0 && (handles.scopes & landlock::scope_abstract_sockets) != 0,
      .own_mounts = plan.namespaces != 0,
      .own_network = (plan.namespaces & CLONE_NEWNET) != 0,
  };
  if (!plan.supervised) return work;
  const bool has_rules = !policy.files.unrestricted;
  const bool sees_others = policy.process.hide_others && (plan.namespaces & CLONE_NEWPID) == 0;
  // A mount cannot hide a path that appears later, so without Landlock every `none` needs the supervisor.
  work.reads =
      sees_others || (has_rules && (layout.hides_by_name || !plan.has_landlock || shape == Shape::interactive_shell));
  // Landlock cannot grant the entries of /proc that are yet to appear, nor hide what the sandbox mounts for itself.
  work.reads |= layout.hides_within("/proc") || (work.own_mounts && layout.hole_on_own_mounts() != nullptr);
  work.peeks = has_rules && !work.reads && (policy.mechanisms.trace || !policy.files.stand_ins.empty());
  // On ABI 1 any ruleset forbids the command's own moves between directories.
  work.changes = has_rules || work.reads || (plan.has_landlock && (handles.files & landlock::refer) == 0);
  work.listings = has_rules;
  work.kernel_lists_devices = has_rules && !work.reads && layout.devices_can_be_listed();
  work.own_terminals = has_rules && work.own_mounts && plan.has_landlock;
  work.signals = (handles.scopes & landlock::scope_signals) == 0;
  work.ipc = !policy.process.host_ipc && (plan.namespaces & CLONE_NEWIPC) == 0;
  work.shell_commands = shape != Shape::command && policy.approval.ask == Ask::untrusted;
  work.exec = !policy.commands.empty() || work.shell_commands;
  work.forks = policy.process.max_processes.has_value();
  return work;
}

Traits choose_traits(const Plan& plan, const Policy& policy, const Host& host, Shape shape) {
  const Supervision& work = plan.supervision;
  const auto when = [](bool holds, Traits traits) { return holds ? traits : 0; };
  const Traits by_policy = when(!policy.network.enabled, trait::offline) |
                           when(!policy.process.debug, trait::no_debug) |
                           when(!policy.network.netlink, trait::no_netlink);
  if (plan.supervised) {
    return by_policy | trait::supervised | when(work.changes, trait::trap_changes) |
           when(work.listings, trait::trap_listings) | when(work.reads || work.peeks, trait::trap_reads) |
           when(work.signals, trait::trap_signals) | when(shape != Shape::command, trait::trap_kill) |
           when(work.ipc, trait::trap_ipc) | when(work.exec, trait::trap_exec) | when(work.forks, trait::trap_forks);
  }
  const bool may_use_ip = policy.network.enabled || (work.own_network && policy.network.loopback != Loopback::off);
  return by_policy | when(!may_use_ip, trait::no_ip_sockets) | when(!work.kernel_guards_unix, trait::no_unix_sockets) |
         when(!policy.process.host_ipc && (plan.namespaces & CLONE_NEWIPC) == 0, trait::no_ipc) |
         when((host.landlock.handles.files & landlock::truncate) == 0 && !work.own_mounts && !policy.files.unrestricted,
              trait::no_truncation) |
         when((host.landlock.handles.scopes & landlock::scope_signals) == 0, trait::no_group_signals) |
         when((plan.namespaces & CLONE_NEWPID) == 0, trait::no_other_pids);
}

uint32_t capabilities_to_keep(const Policy& policy) {
  if (::geteuid() != 0) return 0;
  const Result<struct stat> workspace = stat_at(AT_FDCWD, policy.files.workspace);
  if (!workspace || workspace->st_uid == 0) return 0;
  return CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_FOWNER);
}

}  // namespace

std::string why_no_namespaces(const Plan& plan, const Policy& policy, const Host& host) {
  if (!host.why_no_namespaces.empty() || policy.files.unrestricted) return host.why_no_namespaces;
  const Layout& layout = *plan.layout;
  const FileRule* rule = layout.grant_on_own_mounts();
  if (rule == nullptr && !plan.supervised) rule = layout.hole_on_own_mounts();
  if (rule != nullptr) return "they replace " + rule->path + ", which " + rule->origin + " names";
  const std::string& start = policy.places.start;
  if (is_within(parent_path(start), "/dev/shm") && layout.standing(start).is(PathKind::shared_memory)) {
    return "they replace /dev/shm, where the command starts";
  }
  return {};
}

Plan make_plan(const Policy& policy, const Host& host, Shape shape, std::shared_ptr<const Layout> known) {
  if (policy.unconfined) return {};
  Plan plan{
      .confined = true,
      .has_landlock = host.landlock.abi > 0,
      .supervised = policy.mechanisms.supervisor && host.why_no_supervisor.empty(),
      .kept_capabilities = capabilities_to_keep(policy),
  };
  plan.layout = known ? std::move(known) : std::make_shared<Layout>(policy);
  plan.namespaces = choose_namespaces(plan, policy, host, shape);
  require_a_backend(plan, policy, host);
  const Layout& layout = *plan.layout;
  plan.supervision = share_out(plan, policy, host, layout, shape);
  plan.traits = choose_traits(plan, policy, host, shape);
  plan.guarantees = list_guarantees(plan, policy, host, layout);
  if (shape != Shape::command && policy.approval.ask == Ask::untrusted) {
    plan.guarantees.push_back(
        {"asking about commands", plan.supervised, plan.supervised ? "the supervisor" : "needs the supervisor"});
  }
  return plan;
}

}  // namespace sbx
