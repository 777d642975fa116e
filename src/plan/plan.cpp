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

int choose_namespaces(const Plan& plan, const Policy& policy, const Host& host, RunKind run_kind) {
  if (policy.mechanisms.backend == Backend::landlock || !why_no_namespaces(plan, policy, host).empty()) return 0;
  int namespaces = CLONE_NEWUSER | CLONE_NEWNS;
  if (!policy.process.host_ipc) namespaces |= CLONE_NEWIPC;
  if (run_kind != RunKind::command) return namespaces;
  // With the host's /proc, pids inside and the names of their folders there would disagree.
  if (host.why_no_own_proc.empty()) namespaces |= CLONE_NEWPID;
  if (!reaches_host_network(policy.network) && policy.approval.ask != Ask::live) namespaces |= CLONE_NEWNET;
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

Reads choose_reads(const Plan& plan, const Policy& policy, RunKind run_kind) {
  const Layout& layout = *plan.layout;
  const bool has_rules = !policy.files.unrestricted;
  const bool sees_others = policy.process.hide_others && (plan.namespaces & CLONE_NEWPID) == 0;
  // A mount cannot hide a path that appears later, so without Landlock every `none` needs the supervisor.
  const bool needs_names = layout.hides_by_name || !plan.has_landlock || run_kind == RunKind::interactive_shell;
  // Landlock cannot grant the entries of /proc that are yet to appear, nor hide what the sandbox mounts for itself.
  const bool hides_remade =
      layout.hides_within("/proc") || (plan.namespaces != 0 && layout.hole_on_own_mounts() != nullptr);
  if (sees_others || (has_rules && needs_names) || hides_remade) return Reads::by_supervisor;
  const bool explains_reads = policy.mechanisms.trace || policy.approval.ask == Ask::live;
  return has_rules && (explains_reads || !policy.files.stand_ins.empty()) ? Reads::watched : Reads::by_landlock;
}

Traits traits_if(bool holds, Traits traits) { return holds ? traits : 0; }

bool shares_host_ipc(const Plan& plan, const Policy& policy) {
  return !policy.process.host_ipc && (plan.namespaces & CLONE_NEWIPC) == 0;
}

Traits traps_for(const Plan& plan, const Policy& policy, RunKind run_kind) {
  const Supervision& work = plan.supervision;
  const bool has_rules = !policy.files.unrestricted;
  // On ABI 1 any ruleset forbids the command's own moves between directories.
  const bool cannot_move = plan.has_landlock && (work.landlock_files & landlock::refer) == 0;
  return trait::supervised |
         traits_if(has_rules || work.reads == Reads::by_supervisor || cannot_move, trait::trap_changes) |
         traits_if(has_rules, trait::trap_listings) | traits_if(work.reads != Reads::by_landlock, trait::trap_reads) |
         traits_if((work.landlock_scopes & landlock::scope_signals) == 0, trait::trap_signals) |
         traits_if(run_kind != RunKind::command, trait::trap_kill) |
         traits_if(!policy.network.enabled && !work.own_network(), trait::trap_datagrams) |
         traits_if(shares_host_ipc(plan, policy), trait::trap_ipc) |
         traits_if(!policy.commands.empty() || work.judges_shell_commands, trait::trap_exec) |
         traits_if(policy.process.max_processes.has_value(), trait::trap_forks);
}

Traits refusals_without_a_supervisor(const Plan& plan, const Policy& policy) {
  const Supervision& work = plan.supervision;
  const bool may_use_ip = policy.network.enabled || (work.own_network() && policy.network.loopback != Loopback::off);
  const bool sees_truncation = (work.landlock_files & landlock::truncate) != 0 || work.own_mounts();
  return traits_if(!may_use_ip, trait::no_ip_sockets) |
         traits_if(!work.landlock_guards_unix(), trait::no_unix_sockets) |
         traits_if(shares_host_ipc(plan, policy), trait::no_ipc) |
         traits_if(!sees_truncation && !policy.files.unrestricted, trait::no_truncation) |
         traits_if((work.landlock_scopes & landlock::scope_signals) == 0, trait::no_group_signals) |
         traits_if((plan.namespaces & CLONE_NEWPID) == 0, trait::no_other_pids);
}

void share_out(Plan& plan, const Policy& policy, const Host& host, RunKind run_kind) {
  Supervision& work = plan.supervision;
  work = {.namespaces = plan.namespaces,
          .landlock_files = host.landlock.handles.files,
          .landlock_scopes = host.landlock.handles.scopes};
  if (plan.supervised) {
    work.reads = choose_reads(plan, policy, run_kind);
    work.landlock_lists_devices =
        !policy.files.unrestricted && work.reads != Reads::by_supervisor && plan.layout->devices_can_be_listed();
    work.judges_shell_commands = run_kind != RunKind::command && policy.approval.ask == Ask::untrusted;
  }
  work.traits = traits_if(!policy.network.enabled, trait::offline) | traits_if(!policy.process.debug, trait::no_debug) |
                traits_if(!policy.network.netlink, trait::no_netlink) |
                (plan.supervised ? traps_for(plan, policy, run_kind) : refusals_without_a_supervisor(plan, policy));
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
  if (is_within(parent_path(start), "/dev/shm") && layout.match(start).is(PathKind::shared_memory)) {
    return "they replace /dev/shm, where the command starts";
  }
  return {};
}

Plan make_plan(const Policy& policy, const Host& host, RunKind run_kind, std::shared_ptr<const Layout> known) {
  if (policy.unconfined) return {.run_kind = run_kind};
  Plan plan{
      .run_kind = run_kind,
      .confined = true,
      .has_landlock = host.landlock.abi > 0,
      .supervised = policy.mechanisms.supervisor && host.why_no_supervisor.empty(),
      .kept_capabilities = capabilities_to_keep(policy),
  };
  plan.layout = known ? std::move(known) : std::make_shared<Layout>(policy);
  plan.namespaces = choose_namespaces(plan, policy, host, run_kind);
  require_a_backend(plan, policy, host);
  const Layout& layout = *plan.layout;
  share_out(plan, policy, host, run_kind);
  plan.guarantees = list_guarantees(plan, policy, host, layout);
  if (policy.undo.is_demanded) {
    const bool sees_changes = plan.supervised && !policy.files.unrestricted;
    plan.guarantees.push_back({"keeping changes for undo", sees_changes,
                               sees_changes ? "the supervisor" : "needs the supervisor and file rules"});
  }
  if (run_kind != RunKind::command && policy.approval.ask == Ask::untrusted) {
    plan.guarantees.push_back(
        {"asking about commands", plan.supervised, plan.supervised ? "the supervisor" : "needs the supervisor"});
  }
  return plan;
}

Plan make_subtree_plan(const Policy& policy, const Host& host, const Supervision& enclosing) {
  Plan plan{.confined = true,
            .has_landlock = host.landlock.abi > 0,
            .namespaces = enclosing.namespaces,
            .supervised = true,
            .layout = std::make_shared<Layout>(policy)};
  share_out(plan, policy, host, RunKind::command);
  return plan;
}

}  // namespace sbx
