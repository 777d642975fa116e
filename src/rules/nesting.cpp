#include "rules/nesting.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "rules/decide.h"
#include "rules/domains.h"
#include "rules/git/push_patterns.h"
#include "rules/strictness.h"

namespace sbx {
namespace {

using Loss = std::optional<std::string>;

// The first item of `items` that `others` lacks, or null.
template <class Item>
const Item* first_missing(const std::vector<Item>& items, const std::vector<Item>& others) {
  std::set<std::string> known;
  for (const Item& other : others) known.insert(wire::encode(other));
  const auto found = std::ranges::find_if(items, [&](const Item& item) { return !known.contains(wire::encode(item)); });
  return found == items.end() ? nullptr : &*found;
}

Loss lost_at(const std::string& path, const PathMatch& outer, const PathMatch& inner) {
  // The devices are the same in every sandbox, though /dev may look different from inside one.
  if (outer.is(PathKind::device)) return std::nullopt;
  const auto is_lost = [&](Operation operation) {
    return decide(operation, outer) == Verdict::allowed && decide(operation, inner) != Verdict::allowed;
  };
  if (is_lost(Operation::read)) return "reading " + path;
  if (is_lost(Operation::write) || is_lost(Operation::change)) return "writing " + path;
  if (is_lost(Operation::remove) || is_lost(Operation::replace) || is_lost(Operation::plant)) {
    return "replacing " + path;
  }
  if (outer.effect() != Effect::write) return std::nullopt;
  if (inner.is(PathKind::shared_memory) && !outer.is(PathKind::shared_memory)) return "writing " + path;
  if (outer.is(PathKind::unguarded) && !inner.is(PathKind::unguarded)) return "changing repositories in " + path;
  return std::nullopt;
}

// Rules are compared as rules. What depends on the repositories on disk is compared by the git settings instead.
// Apart from patterns, a verdict changes only at a path that one of the policies names.
Loss lost_path(const FilePolicy& outer, const FilePolicy& inner) {
  const FileTree outer_tree(outer);
  const FileTree inner_tree(inner);
  const EmptyDisk disk;
  std::set<std::string> paths;
  for (const FilePolicy* policy : {&outer, &inner}) {
    for (const FileRule& rule : policy->rules) paths.insert(rule.path);
  }
  for (const std::string& path : paths) {
    // The child stands for all that no rule names. Only a pattern that matches every name matches it.
    for (const std::string& probe : {path, child_path(path, std::string(1, '\0'))}) {
      if (Loss loss = lost_at(path, outer_tree.match(probe, disk), inner_tree.match(probe, disk))) return loss;
    }
  }
  return std::nullopt;
}

Loss lost_pattern(const FilePolicy& outer, const FilePolicy& inner) {
  const auto identity = [](const FileRule& rule) { return std::tie(rule.effect, rule.path, rule.pattern); };
  std::set<std::invoke_result_t<decltype(identity), const FileRule&>> held;
  std::vector<std::string_view> granted;
  for (const FileRule& rule : outer.rules) {
    if (!rule.pattern.empty()) held.insert(identity(rule));
    if (is_grant(rule.effect)) granted.emplace_back(rule.path);
  }
  const FileTree tree(outer);
  const auto hides_all_of = [&](std::string_view path) {
    return std::ranges::none_of(granted, [&](std::string_view grant) { return is_within(grant, path); }) &&
           tree.match(path, EmptyDisk()).effect() == Effect::none;
  };
  for (const FileRule& rule : inner.rules) {
    if (rule.pattern.empty() || held.contains(identity(rule)) || hides_all_of(rule.path)) continue;
    return (rule.effect == Effect::none ? "reading " : "writing ") + spelling(rule);
  }
  return std::nullopt;
}

Loss lost_in_repositories(const FilePolicy& outer, const FilePolicy& inner) {
  const auto could_hold_one = [](const FileRule& rule) {
    return rule.effect == Effect::write && rule.kind != PathKind::device && rule.kind != PathKind::unguarded &&
           rule.kind != PathKind::shared_memory;
  };
  if (std::ranges::none_of(outer.rules, could_hold_one)) return std::nullopt;
  if (is_stricter(inner.git, outer.git))
    return outer.git == GitMode::commit ? "committing" : "changing git's own files";
  if (outer.new_repositories && !inner.new_repositories) return "making a repository";
  if (const std::string* name = first_missing(inner.guarded_names, outer.guarded_names)) return "writing " + *name;
  if (const std::string* path = first_missing(outer.lifted, inner.lifted)) return "writing " + *path;
  return std::nullopt;
}

Loss lost_files(const FilePolicy& outer, const FilePolicy& inner) {
  if (inner.unrestricted) return std::nullopt;
  if (outer.unrestricted) return "writing anywhere";
  if (Loss loss = lost_path(outer, inner)) return loss;
  if (Loss loss = lost_pattern(outer, inner)) return loss;
  const StandIn* served = first_missing(outer.stand_ins, inner.stand_ins);
  if (served != nullptr) return "reading " + served->path;
  return lost_in_repositories(outer, inner);
}

Loss lost_through_proxy(const NetworkPolicy& outer, const NetworkPolicy& inner) {
  if (!outer.proxy && !outer.enabled) return std::nullopt;
  for (const std::string& pattern : inner.deny_domains) {
    if (!domain_pattern_within(pattern, outer.deny_domains)) return "reaching " + pattern;
  }
  if (inner.domain_ceiling && inner.domain_ceiling != outer.domain_ceiling) return "asking for any domain";
  for (const std::string& pattern : outer.allow_domains) {
    if (!inner.enabled && !domain_pattern_within(pattern, inner.allow_domains)) return "reaching " + pattern;
  }
  if (const Secret* secret = first_missing(outer.secrets, inner.secrets)) return "using the secret " + secret->variable;
  if (const Route* route = first_missing(outer.routes, inner.routes)) return "using the route " + route->prefix;
  if (outer.proxy && !inner.proxy && !inner.enabled) return "asking the proxy for a domain";
  return std::nullopt;
}

Loss lost_network(const NetworkPolicy& outer, const NetworkPolicy& inner) {
  if (outer.enabled && !inner.enabled) return "using the network";
  if (outer.netlink && !inner.netlink) return "using netlink";
  if (const std::string* socket = first_missing(outer.allow_sockets, inner.allow_sockets)) return "reaching " + *socket;
  if (Loss loss = lost_through_proxy(outer, inner)) return loss;
  if (inner.enabled) return std::nullopt;
  if (is_stricter(inner.loopback, outer.loopback)) {
    return outer.loopback == Loopback::host ? "reaching the host's loopback" : "listening on loopback";
  }
  if (const Forward* service = first_missing(outer.forwards, inner.forwards)) return "reaching " + service->host;
  if (inner.loopback == Loopback::host) return std::nullopt;
  if (const uint16_t* port = first_missing(outer.allow_ports, inner.allow_ports)) {
    return "reaching port " + std::to_string(*port);
  }
  if (const uint16_t* port = first_missing(outer.listen_ports, inner.listen_ports)) {
    return "listening on port " + std::to_string(*port);
  }
  return std::nullopt;
}

Loss lost_git(const GitAccess& outer, const GitAccess& inner) {
  if (outer.sign && !inner.sign) return "signing";
  if (outer.fetch && !inner.fetch) return "fetching";
  for (const std::string& pattern : outer.push) {
    if (!push_pattern_within(pattern, inner.push)) return "pushing " + pattern;
  }
  const bool may_ask = outer.fetch || !outer.push.empty();
  if (may_ask && inner.push_ceiling && inner.push_ceiling != outer.push_ceiling) return "asking for any push";
  return std::nullopt;
}

Loss lost_features(const ProcessPolicy& outer, const ProcessPolicy& inner) {
  const auto is_lower = [](std::optional<uint64_t> limit, std::optional<uint64_t> other) {
    return limit.value_or(UINT64_MAX) < other.value_or(UINT64_MAX);
  };
  if (outer.debug && !inner.debug) return "debugging";
  if (outer.gpu && !inner.gpu) return "using the GPU";
  if (outer.host_ipc && !inner.host_ipc) return "using the host's System V objects";
  if (!outer.hide_others && inner.hide_others) return "seeing other processes";
  if (is_lower(inner.max_processes, outer.max_processes)) return "starting more processes";
  if (is_lower(inner.max_memory, outer.max_memory)) return "using more memory";
  return std::nullopt;
}

// Whether `wide` matches every command that `rule` does, and is at least as strict.
bool covers(const CommandRule& wide, const CommandRule& rule) {
  if (is_stricter(rule.ruling, wide.ruling) || wide.prefix.size() > rule.prefix.size()) return false;
  for (size_t word = 0; word < wide.prefix.size(); ++word) {
    if (first_missing(rule.prefix[word], wide.prefix[word]) != nullptr) return false;
  }
  return true;
}

bool is_covered_by(const Policy& outer, const CommandRule& rule) {
  return std::ranges::any_of(outer.commands, [&](const CommandRule& wide) { return covers(wide, rule); });
}

bool may_escalate(const ApprovalPolicy& policy) { return policy.may_leave && policy.ask != Ask::never; }

// Where nothing may run outside, there are still the questions about hosts, pushes and refused calls.
bool asks_less(const ApprovalPolicy& outer, const ApprovalPolicy& inner) {
  return (may_escalate(outer) && !may_escalate(inner)) || (outer.ask != Ask::never && inner.ask == Ask::never);
}

// The journal holds what the workspace and the granted paths once had in them.
bool hides_recorded_file(const FilePolicy& outer, const FilePolicy& inner) {
  const FileTree outer_tree(outer);
  const FileTree inner_tree(inner);
  const auto is_hidden_inside = [&](const FileRule& rule) {
    const PathMatch outside = outer_tree.match(rule.path, EmptyDisk());
    if (!rule.pattern.empty() && rule.effect == Effect::none) return lost_pattern(outer, {.rules = {rule}}).has_value();
    return outside.effect() == Effect::write &&
           (outside.is(PathKind::plain) || is_within(rule.path, outer.workspace)) &&
           inner_tree.match(rule.path, EmptyDisk()).effect() == Effect::none;
  };
  return std::ranges::any_of(outer.rules, is_hidden_inside) || std::ranges::any_of(inner.rules, is_hidden_inside);
}

Loss lost_commands(const Policy& outer, const Policy& inner) {
  for (const CommandRule& rule : inner.commands) {
    if (rule.ruling == Ruling::allow || is_covered_by(outer, rule)) continue;
    std::string words = "running";
    for (const Strings& choices : rule.prefix) words += ' ' + join(choices, "|");
    return words;
  }
  if (asks_less(outer.approval, inner.approval)) {
    return may_escalate(outer.approval) ? "asking to run a command outside" : "asking for more";
  }
  if (inner.approval.ask == Ask::untrusted && outer.approval.ask != Ask::untrusted) return "running commands unasked";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> narrowing(const Policy& outer, const Policy& inner) {
  if (inner.unconfined) return std::nullopt;
  if (outer.unconfined) return "running unconfined";
  if (Loss loss = lost_files(outer.files, inner.files)) return loss;
  if (Loss loss = lost_network(outer.network, inner.network)) return loss;
  if (Loss loss = inner.files.unrestricted ? std::nullopt : lost_git(outer.git, inner.git)) return loss;
  if (Loss loss = lost_features(outer.process, inner.process)) return loss;
  return lost_commands(outer, inner);
}

bool narrows_proxy(const NetworkPolicy& outer, const NetworkPolicy& inner) {
  // With the network on and no proxy, nothing outside would answer. Neither would it for a forward of its own.
  if (outer.enabled && (!outer.proxy || !inner.enabled || first_missing(inner.forwards, outer.forwards) != nullptr))
    return true;
  return lost_through_proxy(outer, inner).has_value();
}

const CommandRule* rule_that_asks_more(const Policy& outer, const Policy& inner) {
  const auto found = std::ranges::find_if(inner.commands, [&](const CommandRule& rule) {
    return rule.ruling == Ruling::ask && !is_covered_by(outer, rule);
  });
  return found == inner.commands.end() ? nullptr : &*found;
}

ClientRights client_rights(const Policy& outer, const Policy& inner) {
  return {.may_ask = !asks_less(outer.approval, inner.approval),
          .reads_journal = !hides_recorded_file(outer.files, inner.files),
          .signs = inner.git.sign,
          .fetches = inner.git.fetch,
          .pushes = inner.git.push};
}

}  // namespace sbx
