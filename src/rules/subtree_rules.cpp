#include "rules/subtree_rules.h"

#include <algorithm>

#include "rules/decide.h"
#include "rules/git/push_patterns.h"
#include "rules/strictness.h"

namespace sbx {
namespace {

template <class Item>
void append_all(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// Some exceptions lift a default protection, so any other is the one to keep.
const FileRule* firmer_of(const FileRule* outer, const FileRule* inner) {
  return outer == nullptr || (inner != nullptr && outer->is_default() && !inner->is_default()) ? inner : outer;
}

void take_git_part(PathMatch& match, PathMatch& inner) {
  if (inner.git == GitPart::outside || inner.git == match.git) return;
  if (match.git != GitPart::outside) {
    match.git = GitPart::fixed;
    return;
  }
  match.git = inner.git;
  match.git_directory_size = inner.git_directory_size;
  match.in_new_repository = inner.in_new_repository;
  match.original = std::move(inner.original);
}

Strings common_pushes(const Strings& one, const Strings& other) {
  Strings common;
  for (const std::string& pattern : one) {
    if (push_pattern_within(pattern, other)) common.push_back(pattern);
  }
  for (const std::string& pattern : other) {
    if (push_pattern_within(pattern, one) && !contains(common, pattern)) common.push_back(pattern);
  }
  return common;
}

}  // namespace

PathMatch match_within(PathMatch outer, PathMatch inner, Operation operation) {
  const bool inner_lists = decide(Operation::list, inner) == Verdict::allowed;
  const bool inner_allows = decide(operation, inner) == Verdict::allowed;
  PathMatch match = std::move(outer);
  if (is_stricter(inner.effect(), match.effect())) {
    match.access = inner.access;
    match.shows_names = true;
  }
  if (match.is(PathKind::device) && !inner_lists) match.access = inner.access;
  match.shows_names = match.shows_names && inner_lists;
  match.protection = firmer_of(match.protection, inner.protection);
  match.pin = firmer_of(match.pin, inner.pin);
  take_git_part(match, inner);
  match.on_the_way |= inner.on_the_way;
  match.leads_to_protected |= inner.leads_to_protected;
  match.names_repository |= inner.names_repository;
  match.completes_repository |= inner.completes_repository;
  match.is_scratch &= inner.is_scratch;
  append_all(match.beneath, inner.beneath);
  append_all(match.local_rules, inner.local_rules);
  // The kind of a grant can limit it too, as for a device.
  if (!inner_allows && decide(operation, match) == Verdict::allowed) match.access = nullptr;
  return match;
}

Policy policy_within(const Policy& outer, const Policy& inner) {
  Policy policy = outer;
  FilePolicy& files = policy.files;
  files.git = stricter_of(files.git, inner.files.git);
  files.unrestricted &= inner.files.unrestricted;
  append_all(files.guarded_names, inner.files.guarded_names);
  append_all(files.named_by_git, inner.files.named_by_git);
  files.stand_ins = inner.files.stand_ins;  // texts that the sandbox had already
  policy.network.enabled &= inner.network.enabled;
  policy.network.netlink &= inner.network.netlink;
  policy.process.debug &= inner.process.debug;
  policy.process.hide_others |= inner.process.hide_others;
  policy.mechanisms.trace |= inner.mechanisms.trace;
  if (inner.approval.ask == Ask::never && policy.approval.ask == Ask::live) policy.approval.ask = Ask::never;
  // A question is shown in sbx's own voice, so a sandbox cannot word one.
  std::ranges::copy_if(inner.commands, std::back_inserter(policy.commands),
                       [](const CommandRule& rule) { return rule.ruling == Ruling::forbid; });
  return policy;
}

bool is_well_formed(const FilePolicy& files) {
  constexpr size_t longest_path = 8192;
  const auto is_short = [](const std::string& path) { return path.size() <= longest_path; };
  const auto is_in_order = [&](const FileRule& rule) {
    return rule.path.starts_with('/') && is_short(rule.path) && is_short(spelling(rule));
  };
  return std::ranges::all_of(files.rules, is_in_order) && std::ranges::all_of(files.guarded_names, is_short);
}

ClientRights rights_within(const ClientRights& outer, const ClientRights& inner) {
  return {.may_ask = outer.may_ask && inner.may_ask,
          .reads_journal = outer.reads_journal && inner.reads_journal,
          .signs = outer.signs && inner.signs,
          .fetches = outer.fetches && inner.fetches,
          .pushes = outer.pushes && inner.pushes ? common_pushes(*outer.pushes, *inner.pushes)
                    : outer.pushes               ? outer.pushes
                                                 : inner.pushes};
}

GitAccess git_within(GitAccess outer, const ClientRights& inner) {
  outer.sign &= inner.signs;
  outer.fetch &= inner.fetches;
  if (inner.pushes) outer.push = common_pushes(outer.push, *inner.pushes);
  if (!inner.may_ask) outer.push_ceiling = outer.push;
  return outer;
}

}  // namespace sbx
