#include "brokers/git/confine.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/host.h"
#include "base/path.h"
#include "rules/changeable.h"
#include "shim/execute.h"
#include "shim/ruleset.h"

namespace sbx::git {
namespace {

// Landlock refuses every move between folders unless `refer` is handled and granted.
constexpr uint64_t handled_rights = landlock::read_file | landlock::execute | landlock::refer;

// Landlock can only grant, so a tree is left out by granting everything beside the way to it.
void grant_all_but(const Strings& writable, const std::string& path, std::vector<Grant>& grants) {
  if (contains(writable, path)) return;
  std::set<std::string> on_the_way;
  for (const std::string& root : writable) {
    if (is_within(root, path)) on_the_way.emplace(split(std::string_view(root).substr(path.size()), '/').front());
  }
  if (on_the_way.empty()) return grants.push_back({path, handled_rights});
  Grant beside{path, handled_rights};
  for (DirectoryEntry& entry : list_directory(AT_FDCWD, path).value_or({})) {
    if (!on_the_way.contains(entry.name)) beside.entries.push_back(std::move(entry.name));
  }
  if (!beside.entries.empty()) grants.push_back(std::move(beside));
  for (const std::string& name : on_the_way) grant_all_but(writable, child_path(path, name), grants);
}

std::vector<Grant> grants_outside_sandbox(const Policy& policy) {
  Strings writable = policy.places.tainted;
  for (const FileRule& rule : policy.files.rules) {
    if (rule.effect == Effect::write && rule.kind != PathKind::device) writable.push_back(rule.path);
  }
  std::vector<Grant> grants;
  grant_all_but(writable, "/", grants);
  // What is hidden or protected inside a writable tree, such as ~/.ssh under --write ~, and the home, whose parent
  // may not show its names.
  const FileTree tree(policy.files);
  for (const FileRule& rule : policy.files.rules) {
    if (rule.effect == Effect::write || rule.effect == Effect::pin || rule.effect == Effect::git_directory) continue;
    const bool is_passed_by = rule.path == policy.places.home || std::ranges::any_of(writable, [&](const auto& root) {
                                return is_within(rule.path, root);
                              });
    if (is_passed_by && rule.pattern.empty() && stat_at(AT_FDCWD, rule.path) &&
        !sandbox_can_change(rule.path, policy, tree)) {
      grant_all_but(writable, rule.path, grants);
    }
  }
  return grants;
}

}  // namespace

void confine(const Policy& policy) {
  const bool has_landlock = (probe_host().landlock.handles.files & handled_rights) == handled_rights;
  const Fd ruleset =
      has_landlock ? shim::build_ruleset({{.files = handled_rights}, grants_outside_sandbox(policy)}) : Fd();
  const shim::Applied applied = shim::confine({.ruleset = ruleset.get()});
  if (applied.error != 0) throw Failure("the git broker " + shim::describe(applied));
}

}  // namespace sbx::git
