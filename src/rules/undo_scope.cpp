#include "rules/undo_scope.h"

#include <set>

namespace sbx {

// With no file rules, no change passes through the supervisor.
bool keeps_changes(const Policy& policy) {
  return policy.undo.enabled && !policy.unconfined && !policy.files.unrestricted;
}

Strings recorded_roots(const Policy& policy) {
  if (!keeps_changes(policy)) return {};
  std::set<std::string> roots;
  for (const FileRule& rule : policy.files.rules) {
    if (rule.effect == Effect::write && rule.kind == PathKind::plain) roots.insert(rule.path);
  }
  return {roots.begin(), roots.end()};
}

Strings scratch_roots(const Policy& policy) {
  Strings roots{"/dev", "/proc", "/sys"};
  for (const FileRule& rule : policy.files.rules) {
    if (rule.effect == Effect::write && rule.kind != PathKind::plain && rule.kind != PathKind::device) {
      roots.push_back(rule.path);
    }
  }
  return roots;
}

}  // namespace sbx
