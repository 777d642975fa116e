#include <dirent.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/files.h"
#include "base/path.h"
#include "plan/layout.h"
#include "plan/plan.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

using Kind = Mount::Kind;
using Wanted = std::map<std::string, Kind, std::less<>>;  // a parent sorts before its children

// No mount can cover a link. What it leads to has a rule of its own.
bool can_be_covered(const std::string& path) {
  const Result<struct stat> info = stat_at(AT_FDCWD, path);
  return info && !S_ISLNK(info->st_mode);
}

Kind kind_of_grant(const FileRule& rule, const Layout& layout) {
  if (rule.kind == PathKind::plain && stat_at(AT_FDCWD, rule.path).failed_with(ENOENT)) return Kind::way;
  if (rule.kind == PathKind::shared_memory) return Kind::shared_memory;
  if (is_within(rule.path, "/dev") && !is_within(rule.path, "/dev/shm")) return Kind::device;
  return rule.effect == Effect::write && layout.match(rule.path).protection == nullptr ? Kind::writable
                                                                                       : Kind::read_only;
}

// With no supervisor, mounts hold what they can inside the writable trees: the literal paths that exist now.
void add_inner_restrictions(Wanted& wanted, const Policy& policy, const Layout& layout) {
  for (const FileRule& rule : policy.files.rules) {
    if (!rule.pattern.empty() || !layout.in_writable_tree(rule.path)) continue;
    const bool hides = rule.effect == Effect::none && layout.match(rule.path).effect() == Effect::none;
    const bool protects = rule.effect == Effect::protect || rule.effect == Effect::read ||
                          (rule.effect == Effect::git_directory && policy.files.git != GitMode::write);
    const Result<struct stat> info = hides || protects ? stat_at(AT_FDCWD, rule.path) : Errno{ENOENT};
    if (!info || S_ISLNK(info->st_mode) || (!hides && layout.match(rule.path).effect() == Effect::none)) continue;
    wanted.emplace(rule.path, hides ? Kind::hidden : Kind::read_only);
    // A mount point cannot be renamed, so this keeps the way to it in place.
    for (auto up = parent_path(rule.path); up != "/" && layout.in_writable_tree(up); up = parent_path(up)) {
      const PathMatch match = layout.match(up);
      if (match.effect() == Effect::write && match.protection == nullptr && match.git == GitPart::outside) {
        wanted.emplace(up, Kind::writable);
      }
    }
  }
}

// Under a cover a file looks absent, where Landlock says that it is refused. Tools probe much of the home and act on
// the difference, so it is left as it is on the Landlock path. The credentials in it are covered.
bool is_covered(const FileRule& hole, const Plan& plan, const Policy& policy) {
  const auto is_served = [&](const StandIn& file) { return file.path == hole.path; };
  return !plan.supervised || (hole.kind != PathKind::closed && std::ranges::none_of(policy.files.stand_ins, is_served));
}

// An empty root still needs the links and the directory that the command will use.
void add_skeleton(Wanted& wanted, const Policy& policy) {
  for (const DirectoryEntry& entry : list_directory(AT_FDCWD, "/").value_or({})) {
    if (entry.type == DT_LNK) wanted.emplace("/" + entry.name, Kind::link);
  }
  for (const FileRule& rule : policy.files.rules) {
    if (rule.effect == Effect::pin && read_link(AT_FDCWD, rule.path)) wanted.emplace(rule.path, Kind::link);
  }
  wanted.emplace(policy.places.start, Kind::directory);
}

// A cover takes away the links beneath it, and with them the way to what was granted through one.
void add_links_to_grants(Wanted& wanted, const Policy& policy, const Layout& layout) {
  Resolver resolver;
  for (const FileRule& rule : policy.files.rules) {
    if (rule.effect != Effect::pin || !layout.match(rule.path).is_denied()) continue;
    const Resolution target = resolver.resolve(rule.path);
    const auto lies_in_it = [&](const FileRule* grant) { return is_within(grant->path, target.path); };
    if (layout.match(target.path).effect() != Effect::none || std::ranges::any_of(layout.readable, lies_in_it)) {
      wanted.emplace(rule.path, target.links.empty() ? Kind::directory : Kind::link);
    }
  }
}

// In a user namespace root's files seem to be nobody's. A copy is the user's own.
void add_copies(Wanted& wanted, const Policy& policy, const Plan& plan) {
  if (::geteuid() == 0) return;
  for (const std::string& path : policy.tools.owner_checked) {
    const bool is_readable = policy.files.unrestricted || plan.layout->match(path).effect() != Effect::none;
    const Result<struct stat> info = stat_at(AT_FDCWD, path);
    const bool is_anothers = info && info->st_uid != ::geteuid() && ::access(path.c_str(), W_OK) != 0;
    if (is_readable && is_anothers && ::access(path.c_str(), R_OK) == 0) wanted[path] = Kind::copy;
  }
}

std::optional<Kind> enclosing_mount(const Wanted& made, std::string_view path) {
  while (path != "/") {
    path = parent_path(path);
    if (const auto found = made.find(path); found != made.end()) return found->second;
  }
  return std::nullopt;
}

bool adds_nothing(Kind kind, Kind enclosing, bool supervised) {
  const bool is_empty = enclosing == Kind::hidden || enclosing == Kind::devices || enclosing == Kind::shared_memory;
  if (enclosing == Kind::proc) return kind != Kind::hidden;
  switch (kind) {
    case Kind::link:
    case Kind::way:
    case Kind::directory: return !is_empty;
    case Kind::hidden: return is_empty;
    case Kind::read_only: return enclosing == Kind::read_only || (supervised && enclosing == Kind::writable);
    case Kind::writable: return supervised && enclosing == Kind::writable;
    default: return false;
  }
}

}  // namespace

std::vector<Mount> plan_mounts(const Plan& plan, const Policy& policy) {
  Wanted wanted;
  if ((plan.namespaces & CLONE_NEWPID) != 0) wanted["/proc"] = Kind::proc;
  if (!policy.files.unrestricted) {
    const Layout& layout = *plan.layout;
    wanted["/dev"] = Kind::devices;
    for (const FileRule* rule : layout.readable) wanted.emplace(rule->path, kind_of_grant(*rule, layout));
    // The supervisor lives on /proc, and writes there for the command.
    if (plan.supervised && (plan.namespaces & CLONE_NEWPID) == 0) wanted["/proc"] = Kind::writable;
    wanted.emplace("/proc", Kind::read_only);
    for (const FileRule* hole : layout.holes) {
      if (is_covered(*hole, plan, policy) && can_be_covered(hole->path)) wanted.emplace(hole->path, Kind::hidden);
    }
    add_links_to_grants(wanted, policy, layout);
    if (!plan.supervised) add_inner_restrictions(wanted, policy, layout);
    // The sandbox has terminals of its own.
    std::erase_if(wanted, [](const auto& one) { return one.first == "/dev/ptmx" || is_within(one.first, "/dev/pts"); });
    if (wanted.emplace("/", Kind::hidden).first->second == Kind::hidden || !plan.supervised)
      add_skeleton(wanted, policy);
  }
  add_copies(wanted, policy, plan);
  std::vector<Mount> mounts;
  Wanted made;
  for (const auto& [path, kind] : wanted) {
    const std::optional<Kind> enclosing = enclosing_mount(made, path);
    if (enclosing && adds_nothing(kind, *enclosing, plan.supervised)) continue;
    mounts.push_back({path, kind});
    if (kind != Kind::directory && kind != Kind::way) made.emplace(path, kind);
  }
  return mounts;
}

}  // namespace sbx
