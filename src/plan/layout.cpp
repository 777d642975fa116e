#include "plan/layout.h"

#include <algorithm>

#include "base/path.h"

namespace sbx {
namespace {

const FileRule* first_on_own_mounts(const std::vector<const FileRule*>& rules, bool with_proc) {
  const auto found = std::ranges::find_if(rules, [&](const FileRule* rule) {
    return rule->kind != PathKind::device &&
           (rule->path == "/dev" || is_within(rule->path, "/dev/pts") || (with_proc && rule->path == "/proc"));
  });
  return found == rules.end() ? nullptr : *found;
}

}  // namespace

bool is_within_but_for_case(std::string_view path, std::string_view directory, const Disk& disk) {
  if (is_within(path, directory)) return false;
  const auto [one, other] = std::ranges::mismatch(path, directory);
  const auto is_plain = [](char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; };
  if (one == path.end() ||
      (other != directory.end() && is_plain(*one) && is_plain(*other) && (*one ^ *other) != 0x20)) {
    return false;  // the common case, told without folding
  }
  // Each round compares the last names of two paths of one depth.
  const auto depth = std::ranges::count(directory, '/');
  while (std::ranges::count(path, '/') > depth) path = parent_path(path);
  if (std::ranges::count(path, '/') < depth) return false;
  for (; path != directory; path = parent_path(path), directory = parent_path(directory)) {
    if (base_name(path) == base_name(directory)) continue;
    if (folded(base_name(path)) != folded(base_name(directory))) return false;
    if (!disk.ignores_case(parent_path(directory))) return false;
  }
  return true;
}

Layout::Layout(const Policy& policy) : tree_(policy.files), disk_(policy.places.state) {
  if (policy.files.unrestricted) return;
  std::vector<const FileRule*> hidden;
  for (const FileRule& rule : policy.files.rules) {
    if (rule.effect != Effect::none || rule.pattern.empty()) continue;
    if (rule.source == RuleSource::login_copies) {
      folders_of_logins.push_back(rule.path);
    } else {
      hides_by_name = true;
    }
  }
  for (const FileRule* rule : tree_.leading_rules()) {
    if (rule->effect == Effect::none) {
      hidden.push_back(rule);
    } else if (match(rule->path).access == rule) {  // a pattern or a ceiling can still overrule it
      readable.push_back(rule);
      if (rule->effect == Effect::write) writable.push_back(rule);
    }
  }
  for (const FileRule* rule : hidden) {
    if (in_writable_tree(rule->path)) {
      hides_by_name = true;
    } else {
      holes.push_back(rule);
      hides_by_name |= std::ranges::any_of(readable, [&](const FileRule* root) {
        return root->kind != PathKind::device && is_within_but_for_case(rule->path, root->path, disk_);
      });
    }
  }
}

bool Layout::in_writable_tree(std::string_view path) const {
  return std::ranges::any_of(writable, [&](const FileRule* root) { return is_within(path, root->path); });
}

bool Layout::hides_within(std::string_view directory) const {
  return std::ranges::any_of(
      holes, [&](const FileRule* hole) { return hole->kind != PathKind::device && is_within(hole->path, directory); });
}

bool Layout::devices_can_be_listed() const {
  return !hides_within("/dev") && std::ranges::none_of(holes, [](const FileRule* hole) { return hole->path == "/"; });
}

const FileRule* Layout::grant_on_own_mounts() const { return first_on_own_mounts(readable, false); }
const FileRule* Layout::hole_on_own_mounts() const { return first_on_own_mounts(holes, true); }

}  // namespace sbx
