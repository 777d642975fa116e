#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/confinement.h"
#include "base/host.h"
#include "plan/filter.h"
#include "plan/layout.h"
#include "rules/policy.h"
#include "rules/supervision.h"

namespace sbx {

struct Guarantee {
  std::string name;
  bool enforced = false;
  std::string by;  // the mechanism or, if it is not enforced, what is missing
};

// A hooked shell shares its pid and network namespaces with its siblings, and outlives many commands.
enum class RunKind : uint8_t { command, shell, interactive_shell };

// Which mechanisms hold a policy on a host.
struct Plan {
  RunKind run_kind = RunKind::command;
  bool confined = false;
  bool has_landlock = false;
  int namespaces = 0;  // CLONE_NEW* flags
  bool supervised = false;
  Supervision supervision;
  uint32_t kept_capabilities = 0;
  std::vector<Guarantee> guarantees;
  std::shared_ptr<const Layout> layout;  // points into the policy

  [[nodiscard]] std::string backend() const {
    return namespaces != 0 ? "namespace" : has_landlock ? "landlock" : "none";
  }
};

// Throws Failure if the backend that the policy names is missing, or if the host can confine nothing.
// A guarantee that is not enforced is the caller's to refuse, with require_guarantees.
// `known` is the layout of the policy, if one has been made already.
Plan make_plan(const Policy& policy, const Host& host, RunKind run_kind = RunKind::command,
               std::shared_ptr<const Layout> known = nullptr);

// For a subtree of a sandbox that `enclosing` describes. It makes no namespace, and uses the same supervisor.
Plan make_subtree_plan(const Policy& policy, const Host& host, const Supervision& enclosing);

// Empty if the namespace path can serve this policy here.
std::string why_no_namespaces(const Plan& plan, const Policy& policy, const Host& host);

// Throws Failure for a guarantee that is not enforced, or with --best-effort returns a warning for each.
Strings require_guarantees(const Plan& plan, const Policy& policy, const Host& host);

// These look at the disk, so the rulesets must be planned from among the sandbox's own mounts.
Ruleset command_ruleset(const Plan& plan, const Policy& policy, const Host& host);
// It encloses the command's: the supervisor can change only the writable paths, and read only what the command can.
Ruleset supervisor_ruleset(const Plan& plan, const Policy& policy, const Ruleset& of_command);
std::vector<Mount> plan_mounts(const Plan& plan, const Policy& policy);  // parents first

}  // namespace sbx
