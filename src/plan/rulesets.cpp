#include <dirent.h>
#include <sched.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/files.h"
#include "base/path.h"
#include "plan/layout.h"
#include "plan/plan.h"

namespace sbx {
namespace {

// Landlock cannot carve a hole in a grant, so a tree with one is granted as the siblings along the way to it.
class ReadGrants {
 public:
  ReadGrants(const Plan& plan, const Policy& policy, const Strings& roots, std::vector<Grant>& grants)
      : layout_(*plan.layout), grants_(grants), lists_ancestors_(!plan.supervised && plan.namespaces != 0) {
    for (const FileRule* hole : plan.layout->holes) {
      const auto holds_it = [&](const std::string& root) { return is_within(hole->path, root); };
      if (std::ranges::any_of(roots, holds_it)) leave_out(hole->path);
    }
    if (policy.process.hide_others && (plan.namespaces & CLONE_NEWPID) == 0 && plan.supervised) leave_out("/proc");
  }

  void cover(const std::string& path) {
    if (const Names* beside = left_out_of(parent_path(path)); beside != nullptr && path != "/") {
      const auto known = beside->is_hole.find(base_name(path));
      if (known != beside->is_hole.end() && known->second) return;
    }
    const Names* left_out = left_out_of(path);
    // On an ancestor the right to list reaches into the holes too, where only a mount then keeps the names from view.
    if (left_out == nullptr || lists_ancestors_) {
      grants_.push_back({path, left_out == nullptr ? landlock::reading : landlock::read_dir});
    }
    if (left_out != nullptr) cover_entries(path, *left_out);
  }

 private:
  struct Names {
    std::unordered_map<std::string_view, bool> is_hole;  // false: it is on the way to one
    std::unordered_set<std::string> folds;
  };

  void leave_out(std::string_view path) {
    for (bool is_hole = true; path != "/"; path = parent_path(path), is_hole = false) {
      Names& names = left_out_[parent_path(path)];
      const auto [known, is_new] = names.is_hole.try_emplace(base_name(path), false);
      known->second |= is_hole;
      if (!is_new) return;
      names.folds.insert(folded(base_name(path)));
    }
  }

  [[nodiscard]] const Names* left_out_of(std::string_view directory) const {
    const auto found = left_out_.find(directory);
    return found == left_out_.end() ? nullptr : &found->second;
  }

  void cover_entries(const std::string& path, const Names& left_out) {
    Grant folders{path, landlock::reading};
    Grant files{path, landlock::read_file};
    std::optional<bool> ignores_case;  // finding out can take a listing
    const bool has_login = contains(layout_.folders_of_logins, path);
    for (DirectoryEntry& entry : list_directory(AT_FDCWD, path).value_or({})) {
      if (entry.type == DT_LNK) continue;
      // A right stays with a file, so one on a draft would come to be on the login.
      if (has_login && layout_.match(child_path(path, entry.name)).effect() == Effect::none) continue;
      if (left_out.folds.contains(folded(entry.name))) {
        const bool is_exact = left_out.is_hole.contains(entry.name);
        if (is_exact) cover(child_path(path, entry.name));
        if (!is_exact && !ignores_case) ignores_case = directory_ignores_case(AT_FDCWD, path);
        if (is_exact || ignores_case.value_or(true)) continue;
      }
      (entry.type == DT_DIR ? folders : files).entries.push_back(std::move(entry.name));
    }
    if (!folders.entries.empty()) grants_.push_back(std::move(folders));
    if (!files.entries.empty()) grants_.push_back(std::move(files));
  }

  const Layout& layout_;
  std::vector<Grant>& grants_;
  bool lists_ancestors_;
  std::unordered_map<std::string_view, Names> left_out_;  // by directory
};

void grant_writes(const Layout& layout, const Plan& plan, std::vector<Grant>& grants) {
  for (const FileRule* root : layout.writable) {
    // With no supervisor to know the command's own entries, only a private /dev/shm can be granted.
    if (root->kind == PathKind::shared_memory && !plan.supervised && plan.namespaces == 0) continue;
    grants.push_back({root->path, landlock::writing});
  }
}

landlock::Handled handled_for_command(const Plan& plan, const Policy& policy, const Host& host) {
  if (!plan.confined) return {};
  const landlock::Handled& known = host.landlock.handles;
  const bool shares_closed_network = !policy.network.enabled && !plan.supervision.own_network();
  return {known.files & (landlock::reading | landlock::writing | landlock::make_devices | landlock::resolve_unix),
          shares_closed_network ? known.network : 0, known.scopes};
}

}  // namespace

Ruleset command_ruleset(const Plan& plan, const Policy& policy, const Host& host) {
  Ruleset ruleset{handled_for_command(plan, policy, host)};
  if (ruleset.handled.files == 0) return ruleset;
  if (policy.files.unrestricted) {
    ruleset.grants.push_back({"/", landlock::reading | landlock::writing});
    return ruleset;
  }
  const Layout& layout = *plan.layout;
  const bool on_own_mounts = plan.namespaces != 0;
  Strings roots;
  for (const FileRule* root : layout.readable) roots.push_back(root->path);
  if (on_own_mounts && layout.match("/proc").effect() != Effect::none) roots.emplace_back("/proc");
  ReadGrants reads(plan, policy, roots, ruleset.grants);
  for (const std::string& root : roots) reads.cover(root);
  if (on_own_mounts) ruleset.grants.push_back({"/dev/pts", landlock::reading | landlock::write_file});
  if (plan.supervision.landlock_lists_devices) ruleset.grants.push_back({"/dev", landlock::read_dir});
  // Under a supervisor the command has no write right of its own, so a dead supervisor leaves it none.
  if (!plan.supervised) grant_writes(layout, plan, ruleset.grants);
  return ruleset;
}

Ruleset supervisor_ruleset(const Plan& plan, const Policy& policy, const Ruleset& of_command) {
  const uint64_t known = of_command.handled.files;
  // Without `refer`, a ruleset would forbid every move between directories.
  if (!plan.supervised || policy.files.unrestricted || (known & landlock::refer) == 0) return {};
  // It lists the ancestors of hidden paths, and a right to list would reach into those. So listing is not handled.
  Ruleset ruleset{{.files = known & (landlock::read_file | landlock::writing | landlock::make_devices)},
                  of_command.grants};
  // A hooked shell's supervisor delivers signals to the shells beside it.
  if (plan.run_kind == RunKind::command) ruleset.handled.scopes = of_command.handled.scopes & landlock::scope_signals;
  grant_writes(*plan.layout, plan, ruleset.grants);
  for (const char* path : {"/dev/pts", "/proc"}) {
    ruleset.grants.push_back({path, landlock::read_file | landlock::write_file | landlock::truncate});
  }
  ruleset.grants.push_back({"/dev", landlock::read_file | landlock::write_file, {"null", "tty"}});
  return ruleset;
}

}  // namespace sbx
