#include "plan/layout.h"

#include <algorithm>

#include "base/path.h"

namespace sbx {

Layout::Layout(const Policy& policy) : tree_(policy.files), disk_(policy.places.state) {
  if (policy.files.unrestricted) return;
  std::vector<const FileRule*> hidden;
  hides_by_name = std::ranges::any_of(
      policy.files.rules, [](const FileRule& rule) { return rule.effect == Effect::none && !rule.pattern.empty(); });
  for (const FileRule* rule : tree_.leading_rules()) {
    if (rule->effect == Effect::none) {
      hidden.push_back(rule);
    } else if (standing(rule->path).access == rule) {  // a pattern or a ceiling can still overrule it
      readable.push_back(rule);
      if (rule->effect == Effect::write) writable.push_back(rule);
    }
  }
  for (const FileRule* rule : hidden) {
    if (in_writable_tree(rule->path)) {
      hides_by_name = true;
    } else {
      holes.push_back(rule);
    }
  }
}

bool Layout::in_writable_tree(std::string_view path) const {
  return std::ranges::any_of(writable, [&](const FileRule* root) { return is_within(path, root->path); });
}

bool Layout::devices_can_be_listed() const {
  const auto hides_names = [](const FileRule* hole) {
    return hole->kind != PathKind::device && (is_within(hole->path, "/dev") || hole->path == "/");
  };
  return std::ranges::none_of(holes, hides_names);
}

}  // namespace sbx
