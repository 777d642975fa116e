#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/host.h"
#include "plan/filter.h"
#include "plan/layout.h"
#include "policy/policy.h"
#include "policy/supervision.h"
#include "shim/ruleset.h"

namespace sbx {

struct Mount {
  enum class Kind : uint8_t { read_only, writable, device, hidden, devices, shared_memory, proc, link, directory };
  std::string path;
  Kind kind = Kind::read_only;
};

struct Guarantee {
  std::string name;
  bool enforced = false;
  std::string by;  // the mechanism or, if it is not enforced, what is missing
};

// A hooked shell shares its pid and network namespaces with its siblings, and outlives many commands.
enum class Shape : uint8_t { command, shell, interactive_shell };

// Which mechanisms hold a policy on a host.
struct Plan {
  bool confined = false;
  bool has_landlock = false;
  int namespaces = 0;  // CLONE_NEW* flags
  bool supervised = false;
  Supervision supervision;
  Traits traits = 0;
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
Plan make_plan(const Policy& policy, const Host& host, Shape shape = Shape::command,
               std::shared_ptr<const Layout> known = nullptr);

// Empty if the namespace path can serve this policy here.
std::string why_no_namespaces(const Plan& plan, const Policy& policy, const Host& host);

// Throws Failure for a guarantee that is not enforced, or with --best-effort returns a warning for each.
Strings require_guarantees(const Plan& plan, const Policy& policy, const Host& host);

// Most of the command's grants are on the same files in every mount namespace, and can be made outside it.
enum class Grants : uint8_t { all, on_host_files, on_own_mounts };

// These look at the disk. Grants on the sandbox's own mounts must be planned and added from among them.
Ruleset command_ruleset(const Plan& plan, const Policy& policy, const Host& host, Grants which = Grants::all);
landlock::Handled handled_for_command(const Plan& plan, const Policy& policy, const Host& host);
Ruleset supervisor_ruleset(const Plan& plan, const Policy& policy, const Host& host);
std::vector<Mount> plan_mounts(const Plan& plan, const Policy& policy);  // parents first

}  // namespace sbx
