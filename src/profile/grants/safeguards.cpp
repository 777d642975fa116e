#include "profile/grants/safeguards.h"

#include <algorithm>

#include "base/path.h"
#include "rules/file_tree.h"

namespace sbx {
namespace {

// What a command can write may be its own work, which it must be able to go on with.
bool is_missing(const FileRule& rule, const FileTree& tree, const Disk& disk, const std::string& workspace) {
  if (!rule.pattern.empty()) return false;
  if (rule.effect == Effect::none && rule.kind == PathKind::credential) {
    const PathMatch match = tree.match(rule.path, disk);
    return match.effect() == Effect::read && (match.access->path != rule.path || outranks(rule, *match.access));
  }
  if (!rule.is_default() || (rule.source == RuleSource::protected_name && !is_within(rule.path, workspace)))
    return false;
  const PathMatch match = tree.match(rule.path, disk, Operation::write);
  return match.is_in_writable_tree() && match.protection == nullptr && match.git == GitPart::outside;
}

std::vector<FileRule> missing_rules(const Policy& policy, const FilePolicy& fresh) {
  const FileTree tree(policy.files);
  const PathDisk disk(policy.places.state);
  const auto is_new = [&](const FileRule& rule) {
    return std::ranges::none_of(
        policy.files.rules, [&](const FileRule& old) { return old.effect == rule.effect && old.path == rule.path; });
  };
  std::vector<FileRule> rules;
  std::ranges::copy_if(fresh.rules, std::back_inserter(rules),
                       [&](const FileRule& rule) { return is_missing(rule, tree, disk, policy.files.workspace); });
  if (rules.empty()) return rules;
  std::ranges::copy_if(fresh.rules, std::back_inserter(rules),
                       [&](const FileRule& rule) { return rule.effect == Effect::pin && is_new(rule); });
  return rules;
}

}  // namespace

void add_safeguards(Policy& policy, const Policy& fresh) {
  if (policy.files.unrestricted) return;
  const std::vector<FileRule> rules = missing_rules(policy, fresh.files);
  const auto add_to = [&](FilePolicy& files) {
    files.rules.insert(files.rules.end(), rules.begin(), rules.end());
    std::ranges::copy_if(fresh.files.stand_ins, std::back_inserter(files.stand_ins), [&](const StandIn& file) {
      return std::ranges::count(rules, file.path, &FileRule::path) > 0;
    });
    for (const std::string& name : fresh.files.named_by_git) {
      if (!contains(files.named_by_git, name)) files.named_by_git.push_back(name);
    }
  };
  add_to(policy.files);
  if (policy.agent) add_to(policy.agent->files);
}

}  // namespace sbx
