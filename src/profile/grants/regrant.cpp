#include "profile/grants/regrant.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "profile/agents/agent.h"
#include "profile/grants/safeguards.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"
#include "rules/strictness.h"

// The policy is built afresh with the new grants. A build looks at the disk, which the command has been changing, so
// only what those grants account for is carried over from it.
namespace sbx {
namespace {

Grants missing_from(const Grants& others, Grants grants) {
  std::erase_if(grants, [&](const UserGrant& grant) {
    const auto found = std::ranges::find(others, grant);
    return found != others.end() && found->source == grant.source;
  });
  return grants;
}

bool any_covers(const Grants& grants, UserGrant::Kind kind, const std::string& path) {
  return std::ranges::any_of(grants,
                             [&](const UserGrant& one) { return one.kind == kind && is_within(path, one.value); });
}

bool any_opens(const Grants& grants, const std::string& path) {
  return any_covers(grants, UserGrant::Kind::read, path) || any_covers(grants, UserGrant::Kind::write, path);
}

std::set<std::string> encoded_rules(const FilePolicy& files) {
  std::set<std::string> rules;
  for (const FileRule& rule : files.rules) rules.insert(wire::encode(rule));
  return rules;
}

class Regrant {
 public:
  Regrant(const Policy& old, const PolicySource& source, const BuiltPolicy& built)
      : old_(old),
        fresh_(built.policy),
        source_(source),
        added_(missing_from(source.grants, built.grants)),
        revoked_(missing_from(built.grants, source.grants)),
        old_tree_(old.files),
        disk_(old.places.state),
        fresh_rules_(encoded_rules(fresh_.files)) {}

  [[nodiscard]] Policy finish(SandboxState state) const {
    Policy policy = old_;
    if (!old_.files.unrestricted) {
      carry_files(policy.files);
      if (policy.agent) carry_files(policy.agent->files);
      if (policy.agent) hide_agents_folder(policy.files, policy.agent->files);
    }
    if (state == SandboxState::starting && old_.places.private_tmp.empty()) carry_private_tmp(policy);
    for (const std::string& root : fresh_.places.tainted) {
      if (any_opens(added_, root)) policy.places.tainted.push_back(root);
    }
    carry_network(policy.network);
    carry_git(policy.git);
    policy.environment.pass = fresh_.environment.pass;
    policy.environment.remove = fresh_.environment.remove;
    policy.process.debug = fresh_.process.debug;
    policy.process.gpu = fresh_.process.gpu;
    policy.process.host_ipc = fresh_.process.host_ipc;
    return policy;
  }

 private:
  [[nodiscard]] bool is_from_grant(const FileRule& rule) const {
    return rule.layer == source_.layer_of(UserGrant::Source::saved) ||
           rule.layer == source_.layer_of(UserGrant::Source::live);
  }

  // A git mode opens the data of the workspace's repository, which may lie elsewhere.
  [[nodiscard]] bool follows_from_mode(const FileRule& rule) const {
    if (rule.source == RuleSource::gpu) return old_.process.gpu != fresh_.process.gpu;
    return old_.files.git != fresh_.files.git && rule.source == RuleSource::sbx && rule.layer == 0 &&
           rule.kind == PathKind::plain && !old_.git.directory.empty() && is_within(old_.git.directory, rule.path);
  }

  [[nodiscard]] bool is_lifted(const FileRule& rule) const {
    const bool is_marker = rule.effect == Effect::git_directory;
    if (old_.files.git != GitMode::write && fresh_.files.git == GitMode::write) {
      if (is_marker || (rule.is_default() && rule.source == RuleSource::default_path)) return true;
    }
    if (is_marker) return is_stricter(old_.files.git, fresh_.files.git) && !stat_at(AT_FDCWD, rule.path);
    return rule.is_default() && std::ranges::any_of(added_, [&](const UserGrant& grant) {
             return grant.kind == UserGrant::Kind::unprotect &&
                    (is_within(rule.path, grant.value) || is_within(rule.path, Resolver().resolve(grant.value).path));
           });
  }

  [[nodiscard]] bool is_outdated(const FileRule& rule) const {
    if (fresh_rules_.contains(wire::encode(rule))) return false;
    if (!is_grant(rule.effect)) return is_lifted(rule);
    if (is_from_grant(rule) || follows_from_mode(rule)) return true;
    // What a project's restrictions made of a revoked grant.
    return rule.source == RuleSource::profile && any_opens(revoked_, rule.path);
  }

  [[nodiscard]] bool is_called_for(const FileRule& rule) const {
    const PathMatch before = old_tree_.match(rule.path, disk_);
    if (!is_grant(rule.effect)) {
      const bool is_socket = rule.effect == Effect::pin && any_covers(added_, UserGrant::Kind::allow_socket, rule.path);
      return is_socket || !revoked_.empty() || (any_opens(added_, rule.path) && !before.is_in_writable_tree());
    }
    if (is_from_grant(rule) || follows_from_mode(rule) || any_covers(added_, UserGrant::Kind::write, rule.path))
      return true;
    if (any_covers(added_, UserGrant::Kind::read, rule.path)) return rule.effect == Effect::read;
    // What needed no rule of its own beneath a grant, such as a toolchain.
    return any_opens(revoked_, rule.path) && !is_stricter(before.effect(), rule.effect);
  }

  // For the commands' rules, and for an agent's, from which no grant takes what the agent alone may do.
  void carry_files(FilePolicy& files) const {
    const FilePolicy own = files;
    const FileTree own_tree(own);
    const std::set<std::string> own_rules = encoded_rules(own);
    std::erase_if(files.rules, [&](const FileRule& rule) { return is_outdated(rule); });
    for (const FileRule& rule : fresh_.files.rules) {
      if (own_rules.contains(wire::encode(rule)) || !is_called_for(rule)) continue;
      const Effect had = own_tree.match(rule.path, disk_).effect();
      const bool is_agents = is_stricter(old_tree_.match(rule.path, disk_).effect(), had);
      if (!(is_agents && sets_access(rule.effect) && is_stricter(rule.effect, had))) files.rules.push_back(rule);
    }
    for (const StandIn& file : fresh_.files.stand_ins) {
      const bool is_new = std::ranges::count(files.stand_ins, file.path, &StandIn::path) == 0;
      if (is_new && (any_opens(added_, file.path) || any_opens(revoked_, file.path))) files.stand_ins.push_back(file);
    }
    for (const std::string& path : old_.files.lifted) {
      if (!revoked_.empty() && !contains(fresh_.files.lifted, path)) std::erase(files.lifted, path);
    }
    for (const std::string& path : fresh_.files.lifted) {
      if (any_covers(added_, UserGrant::Kind::unprotect, path)) files.lifted.push_back(path);
    }
    if (old_.files.git == GitMode::write) {
      files.named_by_git = fresh_.files.named_by_git;
      files.template_has_hooks = fresh_.files.template_has_hooks;
    }
    files.git = fresh_.files.git;
  }

  // It holds the agents' copies of their settings. While a folder above it was hidden, it needed no rule.
  void hide_agents_folder(FilePolicy& commands, FilePolicy& agents) const {
    const FileRule rule{.path = agents_folder(old_.places),
                        .kind = PathKind::credential,
                        .layer = FileRule::ceiling - 1,
                        .origin = "this run's folder"};
    if (FileTree(commands).match(rule.path, disk_).effect() == Effect::none) return;
    commands.rules.push_back(rule);
    agents.rules.push_back(rule);
  }

  void carry_private_tmp(Policy& policy) const {
    policy.places.private_tmp = fresh_.places.private_tmp;
    std::ranges::copy_if(fresh_.files.rules, std::back_inserter(policy.files.rules),
                         [&](const FileRule& rule) { return rule.path == fresh_.places.private_tmp; });
  }

  void carry_network(NetworkPolicy& network) const {
    const NetworkPolicy& fresh = fresh_.network;
    network.enabled = fresh.enabled;
    network.loopback = fresh.loopback;
    network.proxy = network.proxy || fresh.proxy;  // running programs go on using it
    network.allow_domains = fresh.allow_domains;
    network.allow_ports = fresh.allow_ports;
    network.listen_ports = fresh.listen_ports;
    network.forwards = fresh.forwards;
    std::erase_if(network.registries, [&](const Registry& one) { return !contains(fresh.allow_domains, one.set); });
    std::ranges::copy_if(fresh.registries, std::back_inserter(network.registries),
                         [&](const Registry& one) { return !contains(old_.network.allow_domains, one.set); });
    std::erase_if(network.allow_sockets, [&](const std::string& name) {
      return contains(revoked_, UserGrant{UserGrant::Kind::allow_socket, name}) && !contains(fresh.allow_sockets, name);
    });
    for (const UserGrant& grant : added_) {
      if (grant.kind == UserGrant::Kind::allow_socket) network.allow_sockets.push_back(grant.value);
    }
  }

  // The remotes stay those of the start.
  void carry_git(GitAccess& git) const {
    git.sign = fresh_.git.sign;
    git.fetch = fresh_.git.fetch;
    git.push = fresh_.git.push;
    git.push_ceiling = fresh_.git.push_ceiling;
    if (contains(added_, UserGrant{UserGrant::Kind::git_fetch})) git.has_foreign_remotes = false;
    if (contains(revoked_, UserGrant{UserGrant::Kind::git_fetch}))
      git.has_foreign_remotes = fresh_.git.has_foreign_remotes;
  }

  const Policy& old_;
  const Policy& fresh_;
  const PolicySource& source_;
  const Grants added_, revoked_;
  const FileTree old_tree_;
  const PathDisk disk_;
  const std::set<std::string> fresh_rules_;
};

}  // namespace

BuiltPolicy regrant(const Policy& policy, const PolicySource& source, const Grants& grants, SandboxState state) {
  BuiltPolicy built{policy, grants};
  if (policy.unconfined) return built;
  if (wire::encode(grants) != wire::encode(source.grants)) {
    const Environment environment = source.variables();
    built = build_with_grants(source, grants, {policy.places, environment});
    built.policy = Regrant(policy, source, built).finish(state);
  }
  add_safeguards(built.policy, source);
  return built;
}

}  // namespace sbx
