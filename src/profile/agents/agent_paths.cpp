#include "profile/agents/agent_paths.h"

#include <algorithm>

#include "base/path.h"
#include "profile/files/path_key.h"
#include "profile/places.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"
#include "rules/rule_list.h"

namespace sbx {
namespace {

constexpr int agent_layer = FileRule::ceiling - 1;

FileRule agent_rule(std::string path, Effect effect, const std::string& origin) {
  return {.path = std::move(path), .effect = effect, .layer = agent_layer, .origin = origin};
}

class AgentPaths {
 public:
  AgentPaths(const Environment& environment, Agent& agent, const Policy& policy)
      : environment_(environment), agent_(agent), policy_(policy), files_(policy.files) {}

  FilePolicy settle(const Layer::AgentRights& rights) && {
    for (const Given<PathRequest>& read : rights.read) find_read(read);
    for (const PathRequest& request : rights.write) add_write(request);
    for (const PathRequest& request : rights.login)
      std::ranges::move(add_write(request), std::back_inserter(agent_.logins));
    protect_beneath_roots();
    add_reads();
    return std::move(files_);
  }

 private:
  struct Read {
    Resolution place;
    std::string origin;
    bool is_optional = false;
  };

  [[nodiscard]] PathKey key_of(const PathRequest& request) const {
    return parse_key(request, policy_.files.workspace, environment_, policy_.places);
  }

  [[nodiscard]] const std::string* writable_link(const Resolution& place, const FileTree& tree) const {
    const auto found = std::ranges::find_if(place.links, [&](const std::string& link) {
      const PathMatch match = tree.match(link, disk_);
      const bool is_writable = match.is_in_writable_tree() && match.protection == nullptr;
      return is_writable || is_tainted(parent_path(link), policy_.places);
    });
    return found == place.links.end() ? nullptr : &*found;
  }

  void find_read(const Given<PathRequest>& read) {
    const PathKey key = key_of(read.value);
    if (!key.pattern.empty()) refuse_key(read.value, "a grant cannot have a wildcard");
    for (const KeyStart& start : key.starts) {
      reads_.push_back({resolver_.resolve(start.directory, key.literal), read.value.origin, read.built_in});
    }
  }

  [[nodiscard]] bool is_readable(const std::string& folder) const {
    return commands_.match(folder, disk_).effect() != Effect::none ||
           std::ranges::any_of(reads_, [&](const Read& read) { return is_within(folder, read.place.path); });
  }

  // Returns what it has granted, with any wildcard.
  Strings add_write(const PathRequest& request) {
    const PathKey key = key_of(request);
    if (key.pattern.size() > 1 || contains(key.pattern, "**")) refuse_key(request, "only the last name can have a *");
    Strings granted;
    for (const KeyStart& start : key.starts) {
      const std::string spelled = key.literal.empty() ? start.directory : child_path(start.directory, key.literal);
      const bool is_pattern = !key.pattern.empty();
      const Resolution folder = resolver_.resolve(is_pattern ? spelled : parent_path(spelled));
      const std::string name(is_pattern ? key.pattern.front() : base_name(spelled));
      const bool is_folder = !is_pattern && (request.key.ends_with('/') || name == ".." ||
                                             S_ISDIR(stat_at(AT_FDCWD, spelled).value_or({}).st_mode));
      if (!is_folder && can_hold_entries(folder.path)) {
        granted.push_back(add_entry(request, folder, name));
      } else if (is_pattern) {
        refuse_key(request, "a wildcard needs a folder of the agent's own that 'read' names");
      } else {
        granted.push_back(add_root(request, resolver_.resolve(spelled), is_folder));
      }
    }
    return granted;
  }

  [[nodiscard]] bool can_hold_entries(const std::string& folder) const {
    const auto lies_in_it = [&](const std::string& place) { return is_within(place, folder); };
    return is_readable(folder) && !is_too_wide_for_scratch(folder, policy_.files.workspace, policy_.places) &&
           std::ranges::none_of(Strings{policy_.places.state, policy_.places.config}, lies_in_it);
  }

  // False if its commands can write there too.
  bool needs_grant(const PathRequest& request, const Resolution& place) {
    const FileTree so_far(files_);
    if (const std::string* link = writable_link(place, so_far)) {
      refuse_key(request, "the link " + *link + " lies in a writable tree",
                 "a sandbox could have made that link; if you trust it, name its target instead");
    }
    const PathMatch match = commands_.match(place.path, disk_);
    if (match.is_denied() && match.access->layer == FileRule::ceiling) {
      refuse_key(request, match.access->origin + " does not allow access to " + place.path);
    }
    list_.pin_the_way(place, request.origin);
    return !match.is_in_writable_tree();
  }

  std::string add_root(const PathRequest& request, const Resolution& place, bool is_folder) {
    if (is_folder) agent_.needed_folders.push_back(place.path);
    if (!needs_grant(request, place)) return place.path;
    files_.rules.push_back(agent_rule(place.path, Effect::write, request.origin));
    roots_.push_back({.key = ".", .base = place.path, .effect = Effect::write, .layer = 1, .origin = request.origin});
    agent_.own_paths.push_back(place.path);
    return place.path;
  }

  // To make, replace and remove a name takes a writable folder. A rule of the lowest rank keeps all its other names
  // read-only, whether they exist or not.
  std::string add_entry(const PathRequest& request, const Resolution& folder, const std::string& name) {
    const bool is_open = FileTree(files_).match(folder.path, disk_).is_in_writable_tree();
    if (needs_grant(request, folder) && !is_open) {
      files_.rules.push_back(agent_rule(folder.path, Effect::write, request.origin));
      files_.rules.push_back({folder.path, {"*"}, Effect::read, PathKind::plain, -1, request.origin});
      agent_.own_paths.push_back(folder.path);
    }
    agent_.needed_folders.push_back(folder.path);
    std::erase_if(files_.rules, [&](const FileRule& rule) {
      if (rule.source == RuleSource::login_copies) return rule.path == folder.path && rule.pattern == Strings{name};
      return rule.kind == PathKind::credential && rule.effect == Effect::none && rule.pattern.empty() &&
             parent_path(rule.path) == folder.path && matches_wildcard(name, base_name(rule.path));
    });
    files_.rules.emplace_back(agent_rule(folder.path, Effect::write, request.origin)).pattern = {name};
    return child_path(folder.path, name);
  }

  // The agent's folders get the same default protections as any other writable root.
  void protect_beneath_roots() {
    if (roots_.empty()) return;
    Places places = policy_.places;
    const FilePolicy alone = expand_file_rules(
        {.workspace = policy_.files.workspace, .paths = roots_, .git = policy_.files.git}, environment_, places);
    std::ranges::copy_if(alone.rules, std::back_inserter(files_.rules), [&](const FileRule& rule) {
      const auto holds_it = [&](const PathRequest& root) { return is_within(rule.path, root.base); };
      return !sets_access(rule.effect) && std::ranges::any_of(roots_, holds_it) &&
             !commands_.match(rule.path, disk_).is_in_writable_tree();
    });
  }

  // A hidden path is opened only by its own name, and never through a link.
  void add_reads() {
    const FilePolicy with_writes = files_;
    const FileTree tree(with_writes);
    for (const auto& [place, origin, is_optional] : reads_) {
      const PathMatch match = tree.match(place.path, disk_);
      if (match.effect() != Effect::none || place.per_process || writable_link(place, tree) != nullptr) continue;
      const bool is_final = match.is_denied() && match.access->layer == FileRule::ceiling;
      if (is_final && !is_optional) {
        throw Failure(origin + ": " + match.access->origin + " does not allow access to " + place.path);
      }
      if (is_final || (match.is_denied() && !place.final_links.empty())) continue;
      list_.add_at(agent_rule({}, Effect::read, origin), place);
    }
  }

  const Environment& environment_;
  Agent& agent_;
  const Policy& policy_;
  const FileTree commands_{policy_.files};
  const PathDisk disk_{policy_.places.state};
  Resolver resolver_;
  FilePolicy files_;
  RuleList list_{files_.rules};
  std::vector<Read> reads_;
  std::vector<PathRequest> roots_;
};

// Nothing in this folder outlives the run, so no ceiling counts it, and the journal leaves it out.
void add_run_folder(Agent& agent, const Places& places, FilePolicy& commands, FilePolicy& own) {
  const auto rule = [](std::string path, Effect effect, PathKind kind) {
    return FileRule{std::move(path), {}, effect, kind, agent_layer, "this run's folder"};
  };
  const std::string& folder = agent.private_folder();
  const bool is_hidden = FileTree(commands).match(folder, PathDisk(places.state)).effect() == Effect::none;
  std::vector<FileRule> common{rule(agent.run_folder(), Effect::read, PathKind::plain)};
  if (!is_hidden) common.push_back(rule(agents_folder(places), Effect::none, PathKind::credential));
  for (const std::string& name : agent.file.shared) {
    const std::string shared = agent.path("${private}/" + name);
    common.push_back(rule(shared, Effect::write, PathKind::unguarded));
    if (contains(agent.file.scratch, name)) continue;
    // The agent would follow a link to its login. No link can be made where a `*` leads to a protection.
    commands.rules.emplace_back(rule(shared, Effect::protect, PathKind::plain)).pattern = {"**", "*", ".sbx-no-links"};
  }
  for (FilePolicy* files : {&commands, &own}) files->rules.insert(files->rules.end(), common.begin(), common.end());
  for (const std::string& path : agent.paths(agent.file.commands_read)) {
    if (!is_within(path, folder)) continue;
    commands.rules.push_back(rule(path, Effect::read, PathKind::plain));
    agent.needed_folders.push_back(path);
  }
  own.rules.push_back(rule(folder, Effect::write, PathKind::unguarded));
  agent.own_paths.push_back(folder);
}

// A login that was renamed onto its link would go with the run. Refused that, an agent writes through the link.
void pin_links_to_logins(const Agent& agent, FilePolicy& own) {
  for (const AgentFile::Links& links : agent.file.links) {
    for (const std::string& target : links.targets) {
      if (!contains(agent.file.login, target)) continue;
      const std::string link = agent.path("${private}/" + links.folder + '/' + std::string(base_name(target)));
      own.rules.push_back({.path = link, .effect = Effect::pin, .origin = "it leads to the agent's login"});
    }
  }
}

}  // namespace

FilePolicy settle_agent_paths(const Layer::AgentRights& rights, const std::vector<Ceiling>& ceilings,
                              const Environment& environment, Agent& agent, Policy& policy) {
  FilePolicy files = AgentPaths(environment, agent, policy).settle(rights);
  // Nothing is trimmed: an agent that cannot save a refreshed login loses it.
  for (const Ceiling& ceiling : ceilings) {
    Policy as_agent = policy;
    as_agent.files = files;
    hold_paths_to(ceiling, as_agent, agent_layer - 1, environment);
  }
  add_run_folder(agent, policy.places, policy.files, files);
  pin_links_to_logins(agent, files);
  return files;
}

}  // namespace sbx
