#include <dirent.h>
#include <sched.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "plan/layout.h"
#include "plan/plan.h"

namespace sbx {
namespace {

// Landlock cannot carve a hole in a grant, so a tree with one is granted as the siblings along the way to it.
class ReadGrants {
 public:
  ReadGrants(const Layout& layout, const Plan& plan, const Policy& policy, std::vector<Grant>& grants)
      : grants_(grants), lists_ancestors_(!plan.supervised && plan.namespaces != 0) {
    for (const FileRule* hole : layout.holes) leave_out(hole->path);
    if (policy.process.hide_others && (plan.namespaces & CLONE_NEWPID) == 0 && plan.supervised) leave_out("/proc");
  }

  void cover(const std::string& path) {
    if (holes_.contains(path)) return;
    if (!ancestors_.contains(path)) {
      grants_.push_back({path, landlock::reading});
      return;
    }
    // This right reaches into the holes too, where only a mount then keeps the names from view.
    if (lists_ancestors_) grants_.push_back({path, landlock::read_dir});
    Grant siblings{path, landlock::reading};
    const bool ignores_case = directory_ignores_case(AT_FDCWD, path);
    for (DirectoryEntry& entry : list_directory(AT_FDCWD, path).value_or({})) {
      const std::string child = child_path(path, entry.name);
      if (entry.type == DT_LNK || holes_.contains(child)) continue;
      if (ancestors_.contains(child)) {
        cover(child);
      } else if (!ignores_case || !is_other_spelling(child)) {
        siblings.entries.push_back(std::move(entry.name));
      }
    }
    if (!siblings.entries.empty()) grants_.push_back(std::move(siblings));
  }

 private:
  void leave_out(std::string_view path) {
    holes_.insert(path);
    while (path != "/" && ancestors_.insert(parent_path(path)).second) path = parent_path(path);
  }

  [[nodiscard]] bool is_other_spelling(const std::string& path) const {
    const auto alike = [fold = folded(path)](std::string_view known) { return folded(known) == fold; };
    return std::ranges::any_of(holes_, alike) || std::ranges::any_of(ancestors_, alike);
  }

  std::vector<Grant>& grants_;
  bool lists_ancestors_;
  std::set<std::string_view> holes_, ancestors_;
};

void grant_writes(const Layout& layout, const Plan& plan, std::vector<Grant>& grants) {
  for (const FileRule* root : layout.writable) {
    // With no supervisor to know the command's own entries, only a private /dev/shm can be granted.
    if (root->kind == PathKind::shared_memory && !plan.supervised && plan.namespaces == 0) continue;
    grants.push_back({root->path, landlock::writing});
  }
}

}  // namespace

Ruleset command_ruleset(const Plan& plan, const Policy& policy, const Host& host) {
  using namespace landlock;
  if (!plan.confined) return {};
  const Handled& known = host.landlock.handles;
  Ruleset ruleset{{.files = known.files & (reading | writing | make_devices | resolve_unix), .scopes = known.scopes}};
  if (!policy.network.enabled && !plan.supervision.own_network) ruleset.handled.network = known.network;
  if (policy.files.unrestricted) {
    ruleset.grants.push_back({"/", reading | writing});
    return ruleset;
  }
  const Layout layout(policy);
  ReadGrants reads(layout, plan, policy, ruleset.grants);
  for (const FileRule* root : layout.readable) reads.cover(root->path);
  if (plan.namespaces != 0) ruleset.grants.push_back({"/dev/pts", plan.supervised ? reading : reading | write_file});
  // Under a supervisor the command has no write right of its own, so a dead supervisor leaves it none.
  if (!plan.supervised) grant_writes(layout, plan, ruleset.grants);
  return ruleset;
}

Ruleset supervisor_ruleset(const Plan& plan, const Policy& policy, const Host& host) {
  using namespace landlock;
  const uint64_t known = host.landlock.handles.files;
  // Without `refer`, a ruleset would forbid every move between directories.
  if (!plan.supervised || policy.files.unrestricted || (known & refer) == 0) return {};
  Ruleset ruleset{{.files = known & (writing | make_devices)}};
  grant_writes(Layout(policy), plan, ruleset.grants);
  for (const char* path : {"/dev/pts", "/proc"}) ruleset.grants.push_back({path, write_file | landlock::truncate});
  return ruleset;
}

}  // namespace sbx
