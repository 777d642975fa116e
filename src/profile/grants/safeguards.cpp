#include "profile/grants/safeguards.h"

#include <algorithm>

#include "base/path.h"
#include "profile/files/file_settings.h"
#include "profile/files/path_key.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

// The built-in rules, with the user's grants as the policy has them. The settings as they were given will not do: a
// command can make those fail a check, as by planting a link, and so would turn the safeguards off.
ProfileChain plain_chain(const Policy& policy, const PolicySource& source) {
  ProfileChain chain{.layers = source.layer_of(UserGrant::Source::live),
                     .built_in_layers = source.chain.built_in_layers,
                     .built_ins = source.chain.built_ins};
  Layer::Files& files = chain.merged.files;
  files.git = Given<GitMode>{policy.files.git};
  for (const PathRequest& request : source.chain.merged.files.paths) {
    if (request.layer <= chain.built_in_layers || grants_tools(request)) files.paths.push_back(request);
  }
  std::ranges::copy_if(source.flags.files.paths, std::back_inserter(files.paths), grants_tools);
  Resolver resolver;
  for (const FileRule& rule : policy.files.rules) {
    const bool is_users = rule.layer > chain.built_in_layers && rule.source != RuleSource::tools;
    if (is_users && is_grant(rule.effect) && rule.kind == PathKind::plain &&
        resolver.resolve(rule.path).links.empty()) {
      files.paths.push_back({".", rule.path, rule.effect, rule.kind, rule.layer, rule.origin, rule.source});
    }
  }
  for (const std::string& path : policy.files.lifted) {
    const std::string name(base_name(path));
    if (!contains(name, '*')) files.lifted.push_back({.key = "./" + name, .base = std::string(parent_path(path))});
  }
  chain.merged.agent.commands_read = source.chain.merged.agent.commands_read;
  return chain;
}

FilePolicy rules_of_new_run(const Policy& policy, const PolicySource& source) {
  Policy fresh = policy;
  fresh.files = {.workspace = policy.files.workspace};
  settle_files(plain_chain(policy, source), {}, {}, {}, source.variables(), nullptr, fresh);
  return std::move(fresh.files);
}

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

void add_safeguards(Policy& policy, const PolicySource& source) {
  if (policy.files.unrestricted) return;
  const FilePolicy fresh = rules_of_new_run(policy, source);
  const std::vector<FileRule> rules = missing_rules(policy, fresh);
  const auto add_to = [&](FilePolicy& files) {
    files.rules.insert(files.rules.end(), rules.begin(), rules.end());
    std::ranges::copy_if(fresh.stand_ins, std::back_inserter(files.stand_ins), [&](const StandIn& file) {
      return std::ranges::count(rules, file.path, &FileRule::path) > 0;
    });
    for (const std::string& name : fresh.named_by_git) {
      if (!contains(files.named_by_git, name)) files.named_by_git.push_back(name);
    }
  };
  add_to(policy.files);
  if (policy.agent) add_to(policy.agent->files);
}

}  // namespace sbx
