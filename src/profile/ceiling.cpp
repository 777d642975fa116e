#include "profile/ceiling.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "profile/files/path_key.h"
#include "profile/network_settings.h"
#include "profile/places.h"
#include "rules/domains.h"
#include "rules/file_tree.h"
#include "rules/git/push_patterns.h"
#include "rules/resolver.h"
#include "rules/rule_list.h"
#include "rules/strictness.h"

namespace sbx {
namespace {

[[noreturn]] void refuse(const Ceiling& ceiling, const std::string& origin, const std::string& what) {
  throw Failure(origin + ": " + ceiling.file + " does not allow " + what);
}

template <class T>
void lower_to(const Ceiling& ceiling, Setting<T>& setting, T widest, const std::string& what) {
  if (!setting || !is_stricter(widest, setting->value)) return;
  if (!setting->built_in) refuse(ceiling, setting->origin, what);
  setting->value = widest;
}

// `excess` describes an item that is beyond the ceiling, and is empty for any other.
template <class T, class Judge>
void trim(const Ceiling& ceiling, Settings<T>& settings, Judge excess) {
  std::erase_if(settings, [&](const Given<T>& given) {
    const std::string what = excess(given.value);
    if (!what.empty() && !given.built_in) refuse(ceiling, given.origin, what);
    return !what.empty();
  });
}

std::string port_excess(const Ceiling& ceiling, uint16_t port) {
  return !ceiling.ports || contains(*ceiling.ports, port) ? "" : "port " + std::to_string(port);
}

bool is_local(const Destination& destination) {
  if (destination.is_address()) return classify_address(destination.host) != AddressClass::global;
  return destination.host == "localhost" || destination.host.ends_with(".localhost") ||
         contains(std::array{"localhost.localdomain"sv, "ip6-localhost"sv, "ip6-loopback"sv}, destination.host);
}

std::string domain_excess(const Ceiling& ceiling, const std::string& pattern) {
  if (ceiling.domains && !domain_pattern_within(pattern, *ceiling.domains)) return "the domain " + pattern;
  // The proxy dials a loopback address that is itself listed, which would be a way around `ports`.
  const std::optional<Destination> address = parse_destination(pattern);
  if (ceiling.host_loopback || !address || !is_local(*address) ||
      (ceiling.ports && contains(*ceiling.ports, address->port))) {
    return {};
  }
  return "the address " + pattern;
}

// A `*` in the name is matched only by a `*` of the ceiling's, so this also tells whether a pattern lies within.
std::string variable_excess(const Ceiling& ceiling, const std::string& name) {
  const auto covers = [&](const std::string& pattern) { return matches_wildcard(pattern, name); };
  return !ceiling.variables || std::ranges::any_of(*ceiling.variables, covers) ? "" : "passing the variable " + name;
}

std::string secret_excess(const Ceiling& ceiling, const Strings& variables, const Strings& domains) {
  for (const std::string& domain : domains) {
    if (std::string what = domain_excess(ceiling, domain); !what.empty()) return what;
  }
  for (const std::string& name : variables) {
    if (std::string what = variable_excess(ceiling, name); !what.empty()) return what;
  }
  return {};
}

void hold_network_to(const Ceiling& ceiling, Layer::Network& network) {
  lower_to(ceiling, network.enabled, ceiling.network, "opening the network");
  const Loopback widest = ceiling.loopback.value_or(ceiling.host_loopback ? Loopback::host : Loopback::own);
  lower_to(ceiling, network.loopback, widest, "a loopback mode wider than '" + word_for(widest) + "'");
  trim(ceiling, network.allow_domains,
       [&](const std::string& item) { return is_registry_set(item) ? "" : domain_excess(ceiling, item); });
  trim(ceiling, network.listen_ports, [&](uint16_t port) { return port_excess(ceiling, port); });
  trim(ceiling, network.allow_ports, [&](const Forward& service) {
    std::string what = port_excess(ceiling, service.port);
    if (!what.empty() || service.host.empty()) return what;
    return domain_excess(ceiling, Destination{service.host, service.port}.text());
  });
  trim(ceiling, network.secrets,
       [&](const Secret& secret) { return secret_excess(ceiling, {secret.variable}, secret.domains); });
  trim(ceiling, network.routes, [&](const Route& route) {
    return secret_excess(ceiling, referenced_variables(route.value).value_or(Strings{}),
                         {upstream_of(route).value_or(Destination{}).text()});
  });
}

void hold_git_to(const Ceiling& ceiling, Layer::Git& git) {
  lower_to(ceiling, git.sign, ceiling.git_sign, "signing");
  lower_to(ceiling, git.fetch, ceiling.git_fetch, "fetching with your keys");
  trim(ceiling, git.push, [&](const std::string& pattern) {
    return !ceiling.git_push || push_pattern_within(pattern, *ceiling.git_push) ? "" : "pushing " + pattern;
  });
}

// What the ceiling's grants stand for. For the machine's own file, $HOME and $TMPDIR have no say.
Strings granted_paths(const Ceiling& ceiling, const std::vector<PathRequest>& grants, const Policy& policy,
                      const Environment& environment) {
  Places places = policy.places;
  if (ceiling.machine_wide) {
    if (std::string home = account_home(); !home.empty()) places.home = std::move(home);
  }
  Strings paths;
  std::vector<Resolution> resolved;
  Resolver resolver;
  for (const PathRequest& grant : grants) {
    if (grant.key.starts_with('@')) {
      paths.push_back(grant.key);
      continue;
    }
    const PathKey key =
        parse_key(grant, policy.files.workspace, ceiling.machine_wide ? Environment{} : environment, places);
    for (const KeyStart& start : key.starts) resolved.push_back(resolver.resolve(start.directory, key.literal));
  }
  // A command could have made a link in a folder that the ceiling lets it write, and would so raise the ceiling.
  const FileTree tree(policy.files);
  const auto is_doubtful = [&](const std::string& link) {
    return tree.match(parent_path(link), PathDisk(places.state)).effect() == Effect::write ||
           std::ranges::any_of(resolved, [&](const Resolution& other) { return is_within(link, other.path); });
  };
  for (const Resolution& place : resolved) {
    if (std::ranges::none_of(place.links, is_doubtful)) paths.push_back(place.path);
  }
  return paths;
}

bool is_within_any(const std::string& path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

// What every sandbox has, whatever its policy: the devices and its private temporary folder.
bool is_always_granted(const FileRule& rule, const Places& places) {
  return rule.kind == PathKind::device || rule.kind == PathKind::shared_memory || rule.path == places.private_tmp;
}

// The deepest rule wins, so a grant beneath a denied path would reopen it.
void drop_denied_grants(const Ceiling& ceiling, Policy& policy, int built_in_layers) {
  FilePolicy denied{.git = GitMode::write};
  std::ranges::copy_if(policy.files.rules, std::back_inserter(denied.rules), [](const FileRule& rule) {
    return rule.layer == FileRule::ceiling && rule.effect == Effect::none;
  });
  const FileTree tree(denied);
  const PathDisk disk(policy.places.state);
  std::erase_if(policy.files.rules, [&](const FileRule& rule) {
    if (!is_grant(rule.effect) || is_always_granted(rule, policy.places)) return false;
    if (tree.match(rule.path, disk).access == nullptr) return false;
    if (rule.layer > built_in_layers) refuse(ceiling, rule.origin, "access to " + rule.path);
    return true;
  });
}

void guard_top(const std::string& folder, FilePolicy& files) {
  for (const std::string& name : files.guarded_names) {
    std::string path = child_path(folder, name);
    if (contains(files.lifted, path)) continue;
    files.rules.push_back(name_protection(std::move(path)));
  }
}

// A built-in's grant keeps the right to read, and the right to write in those of the folders that lie within it.
void trim_write_grants(const Ceiling& ceiling, const Strings& folders, Policy& policy, int built_in_layers) {
  const FilePolicy asked = policy.files;
  for (FileRule& rule : policy.files.rules) {
    if (rule.effect != Effect::write || is_always_granted(rule, policy.places) || is_within_any(rule.path, folders))
      continue;
    if (rule.layer > built_in_layers) refuse(ceiling, rule.origin, "writing " + rule.path);
    rule.effect = Effect::read;
    rule.kind = PathKind::plain;
    rule.origin += ", trimmed by " + std::string(base_name(ceiling.file));
  }
  const FileTree tree(asked);
  const PathDisk disk(policy.places.state);
  for (const std::string& folder : folders) {
    const PathMatch match = tree.match(folder, disk);
    if (match.effect() != Effect::write || is_within_any(match.access->path, folders) ||
        is_always_granted(*match.access, policy.places) || !stat_at(AT_FDCWD, folder)) {
      continue;
    }
    policy.files.rules.emplace_back(*match.access).path = folder;
    if (match.is(PathKind::plain)) guard_top(folder, policy.files);
  }
}

}  // namespace

void hold_settings_to(const Ceiling& ceiling, Layer& settings, const Mechanisms& mechanisms) {
  if (value_or(settings.confinement, Confinement::full) == Confinement::nothing && !ceiling.unconfined) {
    refuse(ceiling, "danger-full-access", "running unconfined");
  }
  if (mechanisms.best_effort && !ceiling.best_effort) refuse(ceiling, "--best-effort", "a rule to go unenforced");
  if (value_or(settings.confinement, Confinement::full) == Confinement::nothing) return;

  if (ceiling.git) {
    lower_to(ceiling, settings.files.git, *ceiling.git, "a git mode wider than '" + word_for(*ceiling.git) + "'");
  }
  hold_network_to(ceiling, settings.network);
  hold_git_to(ceiling, settings.git);
  trim(ceiling, settings.environment.pass, [&](const std::string& name) { return variable_excess(ceiling, name); });
  trim(ceiling, settings.agent.variables, [&](const std::string& name) { return variable_excess(ceiling, name); });
  trim(ceiling, settings.agent.domains, [&](const std::string& domain) { return domain_excess(ceiling, domain); });
  if (!variable_excess(ceiling, "*").empty()) {
    lower_to(ceiling, settings.environment.inherit, Inherit::safe, "inheriting every variable");
  }
  if (ceiling.features && settings.process.features) {
    trim(ceiling, *settings.process.features, [&](Feature feature) {
      return contains(*ceiling.features, feature) ? "" : "the feature " + word_for(feature);
    });
  }
}

void hold_registries_to(const Ceiling& ceiling, const std::string& set, const std::string& origin,
                        std::vector<UsersRegistry>& members) {
  // A set in the ceiling is what sbx itself lists. The user's own settings and tool files must not add to it.
  const bool is_named = contains(ceiling.domains.value_or(Strings()), set);
  const std::vector<Registry> built_in = is_named ? public_registries(set, {}) : std::vector<Registry>();
  const size_t dropped = std::erase_if(members, [&](const UsersRegistry& member) {
    const Registry& own = member.registry;
    const auto covers_it = [&](const Registry& one) {
      return domain_pattern_within(own.host, {one.host}) && one.posts == own.posts &&
             (one.path == "/" ? own.path == "/" || own.is_users : one.path == own.path && !own.is_users);
    };
    return !domain_excess(ceiling, own.host).empty() && std::ranges::none_of(built_in, covers_it);
  });
  if (dropped > 0 && members.empty()) refuse(ceiling, origin, "any registry of " + set);
  for (UsersRegistry& member : members) {
    if (!secret_excess(ceiling, member.login.variables, {}).empty()) member.registry.has_login = false;
  }
}

void hold_paths_to(const Ceiling& ceiling, Policy& policy, int built_in_layers, const Environment& environment) {
  if (ceiling.writable) {
    trim_write_grants(ceiling, granted_paths(ceiling, *ceiling.writable, policy, environment), policy, built_in_layers);
  }
  if (!ceiling.restrictions.empty()) drop_denied_grants(ceiling, policy, built_in_layers);
  if (!ceiling.sockets) return;
  const Strings allowed = granted_paths(ceiling, *ceiling.sockets, policy, environment);
  for (const std::string& socket : policy.network.allow_sockets) {
    if (!contains(allowed, socket) && (socket.starts_with('@') || !is_within_any(socket, allowed))) {
      refuse(ceiling, "allow_sockets", "the socket " + socket);
    }
  }
}

}  // namespace sbx
