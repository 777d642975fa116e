#include "plan/guarantees.h"

#include <sched.h>

#include <algorithm>

namespace sbx {
namespace {

struct Means {
  bool holds;
  const char* name;
};

class List {
 public:
  // Any one of the means is enough.
  void add(const char* name, std::initializer_list<Means> means, const char* otherwise = "needs the supervisor") {
    Strings holding;
    for (const Means& one : means) {
      if (one.holds) holding.emplace_back(one.name);
    }
    guarantees.push_back({name, !holding.empty(), holding.empty() ? otherwise : join(holding, " and ")});
  }

  std::vector<Guarantee> guarantees;
};

void add_file_guarantees(List& list, const Plan& plan, const Policy& policy, const Layout& layout) {
  const Means supervisor{plan.supervised, "the supervisor"};
  const Means landlock{plan.has_landlock, "Landlock"};
  const Means mounts{plan.namespaces != 0, "mounts"};
  list.add("file writes", {landlock, mounts, supervisor});
  list.add("file metadata", {mounts, supervisor}, "needs the supervisor or namespaces");
  list.add("hidden paths",
           {{plan.has_landlock && !layout.hides_by_name, "Landlock"},
            {mounts.holds && !layout.hides_by_name && (plan.has_landlock || layout.holes.empty()), "mounts"},
            {plan.supervision.reads == Reads::by_supervisor, "the supervisor"}},
           mounts.holds ? "needs the supervisor; mounts hide only what exists at the start, and no pattern"
                        : "needs the supervisor");
  const auto is_guarded = [](const FileRule* root) {
    return root->kind == PathKind::plain || root->kind == PathKind::temporary;
  };
  if (std::ranges::any_of(layout.writable, is_guarded)) {
    list.add("protected paths", {supervisor},
             mounts.holds ? "needs the supervisor; mounts hold only those that exist at the top of a writable root"
                          : "needs the supervisor");
  }
  if (policy.mechanisms.trace) list.add("tracing of reads", {supervisor});
}

void add_network_guarantees(List& list, const Plan& plan, const NetworkPolicy& network) {
  const Means supervisor{plan.supervised, "the supervisor"};
  if (!network.enabled) {
    list.add("network", {{plan.supervision.own_network(), "a network namespace"},
                         supervisor,
                         {(plan.supervision.traits & trait::no_ip_sockets) != 0, "seccomp"}});
  }
  const Means landlock{plan.supervision.landlock_guards_unix(), "Landlock"};
  list.add("unix sockets",
           {landlock, supervisor, {(plan.supervision.traits & trait::no_unix_sockets) != 0, "seccomp"}});
  const bool opens_ports = network.loopback == Loopback::host || !network.allow_ports.empty() ||
                           !network.listen_ports.empty() || !network.forwards.empty();
  if (network.proxy || (opens_ports && !network.enabled)) list.add("allowed ports and domains", {supervisor});
  if (!network.allow_sockets.empty()) list.add("allowed sockets", {supervisor});
}

void add_process_guarantees(List& list, const Plan& plan, const Policy& policy, const Host& host) {
  const Means supervisor{plan.supervised, "the supervisor"};
  const Means own_pids{(plan.namespaces & CLONE_NEWPID) != 0, "a pid namespace"};
  list.add("signals",
           {{(host.landlock.handles.scopes & landlock::scope_signals) != 0, "Landlock"},
            own_pids,
            {plan.supervision.traps_signals(), "the supervisor"}},
           "needs the supervisor, namespaces or Landlock ABI 6");
  list.add("tracing", {{plan.has_landlock, "Landlock"}, {plan.namespaces != 0, "a user namespace"}},
           "needs Landlock or namespaces");
  list.add("limits and priorities of others",
           {own_pids, supervisor, {(plan.supervision.traits & trait::no_other_pids) != 0, "seccomp"}});
  if (!policy.process.host_ipc) {
    list.add("system v ipc", {{(plan.namespaces & CLONE_NEWIPC) != 0, "an ipc namespace"},
                              {(plan.supervision.traits & trait::trap_ipc) != 0, "the supervisor"},
                              {(plan.supervision.traits & trait::no_ipc) != 0, "seccomp"}});
  }
  list.add("privileged calls", {{plan.confined, "seccomp"}});
  if (policy.process.hide_others)
    list.add("hidden processes", {own_pids, {plan.supervision.reads == Reads::by_supervisor, "the supervisor"}});
  if (policy.process.max_processes) list.add("process limit", {supervisor});
  if (policy.approval.ask == Ask::live) list.add("asking while it runs", {supervisor});
  if (!policy.commands.empty()) list.add("command rules", {supervisor});
}

}  // namespace

std::vector<Guarantee> list_guarantees(const Plan& plan, const Policy& policy, const Host& host, const Layout& layout) {
  List list;
  if (!policy.files.unrestricted) add_file_guarantees(list, plan, policy, layout);
  add_network_guarantees(list, plan, policy.network);
  add_process_guarantees(list, plan, policy, host);
  return std::move(list.guarantees);
}

Strings require_guarantees(const Plan& plan, const Policy& policy, const Host& host) {
  Strings gaps;
  for (const Guarantee& guarantee : plan.guarantees) {
    if (!guarantee.enforced) gaps.push_back(guarantee.name + " (" + guarantee.by + ")");
  }
  if (gaps.empty()) return gaps;
  if (policy.mechanisms.best_effort) {
    for (std::string& gap : gaps) gap.insert(0, "warning: not enforced: ");
    return gaps;
  }
  const std::string remedy = plan.supervised                 ? landlock_remedy(host)
                             : !policy.mechanisms.supervisor ? "leave out --no-supervisor"
                                                             : "no supervisor can run here (" + host.why_no_supervisor +
                                                                   "): " + supervisor_remedy();
  throw Failure("cannot enforce " + join(gaps, ", "), remedy + "\nor run without that guarantee: --best-effort");
}

}  // namespace sbx
