#include "profile/files/default_protections.h"

#include <algorithm>
#include <map>

#include "base/path.h"
#include "profile/files/path_key.h"
#include "rules/git/obeyed.h"
#include "rules/links.h"
#include "rules/protected_names.h"
#include "rules/rule_list.h"

namespace sbx {
namespace {

class Protections {
 public:
  Protections(const Environment& environment, const Places& places, const FileTree& granted, Resolver& resolver,
              FilePolicy& policy)
      : environment_(environment), places_(places), granted_(granted), resolver_(resolver), policy_(policy) {}

  void lift(PathRequest request) {
    request.effect = Effect::write;
    const PathKey key = parse_key(request, workspace_, environment_, places_);
    if (!key.pattern.empty()) refuse_key(request, "a wildcard cannot lift a protection");
    for (const KeyStart& start : key.starts) lift(child_path(start.directory, key.literal), request);
  }

  void guard_top(const std::string& top) {
    const FileRule rule = name_protection();
    // Most are absent, and those for any depth are protected in this folder with no rule of their own.
    const size_t first_anywhere = protected_names().at_top.size();
    for (size_t index = 0; index < policy_.guarded_names.size(); ++index) {
      const std::string& name = policy_.guarded_names[index];
      const bool is_anywhere =
          index >= first_anywhere && index - first_anywhere < protected_names().at_any_depth.size();
      if (contains(name, '*') || (is_anywhere && is_absent(top, name))) continue;
      if (contains(policy_.lifted, child_path(top, name))) continue;
      const Resolution place = resolver_.resolve(top, name);
      if (is_lifted(place)) continue;
      list_.restrict(rule, place);
      guard_links(place, Search::full);
    }
  }

  void guard_user_files() {
    const FileRule rule = default_protection("the user's own settings");
    std::map<std::string, bool, std::less<>> is_writable;
    const auto guard = [&](const std::string& base, std::string_view rest) {
      if (!base.starts_with('/')) return;
      auto known = is_writable.find(base);
      if (known == is_writable.end()) known = is_writable.emplace(base, can_be_changed(resolver_.resolve(base))).first;
      if (!known->second && !rest.empty() && is_absent(base, rest)) return;
      const Resolution place = resolver_.resolve(base, rest);
      if (is_lifted(place) || is_within(workspace_, place.path)) return;
      if (can_be_changed(place)) list_.restrict(rule, place);
      guard_links(place, Search::brief);
    };
    const std::string config = value_of(environment_, "XDG_CONFIG_HOME");
    const std::string usual_config = places_.home.empty() ? "" : child_path(places_.home, ".config");
    for (const std::string_view path : protected_names().of_user) {
      const std::string_view first = path.substr(0, path.find('/'));
      const std::string_view rest = path.substr(std::min(first.size() + 1, path.size()));
      if (first.starts_with('$')) {
        guard(value_of(environment_, first.substr(1)), rest);
      } else if (first == ".config") {
        guard(usual_config, rest);
        if (config != usual_config) guard(config, rest);
      } else {
        guard(places_.home, path);
      }
    }
  }

  void guard_workspace_repository() {
    const std::string top = work_tree_top(workspace_);
    const Resolution at_top = resolver_.resolve(workspace_, ".git");
    const bool may_be_made = policy_.git == GitMode::commit && !at_top.exists() && at_top.final_links.empty();
    if (policy_.git != GitMode::write && !may_be_made) list_.restrict(marker_, at_top);
    if (!top.empty()) grant_repository(top, find_git_layout(resolver_, child_path(top, ".git")));
    if (policy_.git == GitMode::write) return;

    ObeyedPaths obeyed(resolver_, top.empty() ? workspace_ : top, places_.home);
    policy_.named_by_git = obeyed.add_user(environment_);
    policy_.template_has_hooks = obeyed.template_has_hooks();
    guard_obeyed(obeyed, {});
    if (!top.empty()) guard_repository(top);
  }

  // A grant on a part of another project would else reach what that project's repository obeys.
  void guard_repository_around(const std::string& root) {
    if (policy_.git == GitMode::write) return;
    const std::string top = work_tree_top(root);
    if (!top.empty() && disk_.ownership(top, ".git") == Ownership::foreign) guard_repository(top);
  }

  void refuse_idle_lifts() const {
    if (idle_lifts_.empty()) return;
    FilePolicy unlifted = policy_;
    unlifted.lifted.clear();
    unlifted.rules = {{.path = "/", .effect = Effect::write}};
    const FileTree tree(unlifted);
    const auto is_protected = [&](std::string_view path) {
      const PathMatch match = tree.match(path, disk_, Operation::write);
      return match.protection != nullptr || match.git == GitPart::mirror;
    };
    for (const auto& [path, request] : idle_lifts_) {
      if (is_protected(path) && !is_protected(parent_path(path))) continue;
      refuse_key(request, "no default protection has this path",
                 "name the whole of what is protected, such as .vscode; `sbx why write PATH` gives the flags");
    }
  }

 private:
  // Whether the path's first name is missing. It is asked of hundreds of paths, many of which start alike in a row.
  [[nodiscard]] bool is_absent(const std::string& folder, std::string_view path) {
    std::string first = child_path(folder, path.substr(0, path.find('/')));
    if (first != last_absent_ && !stat_at(AT_FDCWD, first).failed_with(ENOENT)) return false;
    last_absent_ = std::move(first);
    return true;
  }

  [[nodiscard]] bool is_guarded(std::string_view path) const {
    const PathMatch match = granted_.match(path, disk_);
    return match.is_in_writable_tree() && !match.is(PathKind::unguarded);
  }

  [[nodiscard]] bool can_be_changed(const Resolution& place) const {
    return is_guarded(place.path) ||
           std::ranges::any_of(place.links, [&](const std::string& link) { return is_guarded(link); });
  }

  // What is lifted is writable, so a link there, or on the way there, must not lift its target.
  void lift(const std::string& spelled, const PathRequest& request) {
    const Resolution parent = resolver_.resolve(parent_path(spelled));
    const bool may_be_planted = std::ranges::any_of(parent.links, [&](const std::string& link) {
      return granted_.match(parent_path(link), disk_).effect() == Effect::write;
    });
    const std::string path = may_be_planted ? spelled : child_path(parent.path, base_name(spelled));
    policy_.lifted.push_back(path);
    const std::string folder = std::string(base_name(path)) + '/';
    for (const std::string& name : policy_.guarded_names) {
      if (name.starts_with(folder)) policy_.lifted.push_back(child_path(parent_path(path), name));
    }
    const auto is_its_name = [&](const std::string& name) {
      return path.ends_with('/' + name) || name.starts_with(folder);
    };
    // A profile serves many workspaces, so what it lifts need not be protected in this one.
    if (request.source == RuleSource::flag && std::ranges::none_of(policy_.guarded_names, is_its_name)) {
      idle_lifts_.emplace(path, request);
    }
  }

  [[nodiscard]] bool is_lifted(const Resolution& place) {
    idle_lifts_.erase(place.path);
    for (const std::string& link : place.final_links) idle_lifts_.erase(link);
    const auto lifted = [&](const std::string& path) { return contains(policy_.lifted, path); };
    return lifted(place.path) || std::ranges::any_of(place.final_links, lifted);
  }

  void guard_links(const Resolution& folder, Search search) {
    for (const Resolution& target : links_beneath(resolver_, folder, search)) {
      if (!can_be_changed(target) || is_within(workspace_, target.path) || is_lifted(target)) continue;
      list_.restrict(default_protection("a link's target"), target);
    }
  }

  void guard_repository(const std::string& top) {
    if (!repositories_.insert(top).second) return;
    const GitLayout layout = find_git_layout(resolver_, child_path(top, ".git"));
    if (top != workspace_) list_.restrict(marker_, layout.dot_git);
    if (layout.directory.path != layout.dot_git.path) list_.restrict(marker_, layout.directory);
    if (layout.common.path != layout.directory.path) list_.restrict(marker_, layout.common);

    ObeyedPaths obeyed(resolver_, top, places_.home);
    obeyed.add_repository(layout);
    obeyed.add_relative(policy_.named_by_git);
    guard_obeyed(obeyed, {child_path(layout.common.path, "hooks"), child_path(layout.common.path, "config"),
                          child_path(layout.directory.path, "config.worktree")});

    // `git status` enters each submodule. Only `commit` may set one up, and holds it as any new repository.
    for (const std::string& submodule : submodule_paths(resolver_, top)) {
      const Resolution dot_git = resolver_.resolve(submodule, ".git");
      if (dot_git.exists() && dot_git.links.empty()) {
        guard_repository(submodule);
      } else if (policy_.git != GitMode::commit || !dot_git.links.empty()) {
        list_.restrict(marker_, dot_git);
      }
    }
  }

  // The git mode decides about those `in_place`.
  void guard_obeyed(const ObeyedPaths& obeyed, const Strings& in_place) {
    for (const auto& [place, role] : obeyed.found()) {
      if ((place.links.empty() && contains(in_place, place.path)) || is_lifted(place)) continue;
      list_.restrict(default_protection("git's " + std::string(role)), place);
    }
  }

  // The repository's data may lie outside the workspace: above it, in the main work tree of a linked one, in a
  // submodule's parent, or in a separate folder.
  void grant_repository(const std::string& top, const GitLayout& layout) {
    const bool is_linked = is_linked_worktree(resolver_, layout);
    const bool is_above = top != workspace_ && layout.common.path == child_path(top, ".git") &&
                          S_ISDIR(layout.common.type) && top != "/" && top != resolver_.resolve(places_.home).path;
    const bool is_separate = policy_.git != GitMode::read_only && !is_within(layout.directory.path, top) &&
                             !is_within(resolver_.resolve(places_.home).path, top) &&
                             is_separate_git_directory(resolver_, layout, Claim::change);
    if (!is_linked && !is_above && !is_separate) return;
    const PathMatch now = granted_.match(layout.common.path, disk_);
    const bool is_named = now.access != nullptr && now.access->path == layout.common.path;
    if (now.is_denied() || is_named || now.effect() == Effect::write) return;
    if (policy_.git != GitMode::read_only && granted_.match(workspace_, disk_).is_in_writable_tree()) {
      list_.add(built_in(Effect::write, PathKind::plain, "the workspace's repository"), layout.common.path);
    } else if (now.effect() == Effect::none && top == workspace_) {
      list_.add(built_in(Effect::read, PathKind::plain, "the workspace's repository"), layout.common.path);
    }
  }

  const Environment& environment_;
  const Places& places_;
  const FileTree& granted_;
  Resolver& resolver_;
  FilePolicy& policy_;
  const std::string& workspace_ = policy_.workspace;
  const PathDisk disk_{places_.state};
  const FileRule marker_ = built_in(Effect::git_directory, PathKind::plain, "git");
  RuleList list_{policy_.rules};
  std::string last_absent_;
  std::set<std::string> repositories_;
  std::map<std::string, PathRequest> idle_lifts_;  // by path: those that have met no protection so far
};

}  // namespace

void add_default_protections(const FileRequests& requests, const Environment& environment, const Places& places,
                             const FileTree& granted, std::set<std::string> tops, Resolver& resolver,
                             FilePolicy& policy) {
  Strings& names = policy.guarded_names;
  names.assign(protected_names().at_top.begin(), protected_names().at_top.end());
  names.insert(names.end(), protected_names().at_any_depth.begin(), protected_names().at_any_depth.end());
  names.insert(names.end(), requests.more_guarded_names.begin(), requests.more_guarded_names.end());

  Protections protections(environment, places, granted, resolver, policy);
  for (const PathRequest& request : requests.lifted) protections.lift(request);
  // A later layer may have taken a grant back.
  const PathDisk disk(places.state);
  std::erase_if(tops, [&](const std::string& top) { return !granted.match(top, disk).is_in_writable_tree(); });
  tops.insert(policy.workspace);
  for (const std::string& top : tops) {
    // A root that the command makes is as free as any new folder, so that a clone or a worktree unpacks in it.
    if (top == policy.workspace || resolver.resolve(top).exists()) protections.guard_top(top);
  }
  protections.guard_user_files();
  protections.guard_workspace_repository();
  for (const std::string& top : tops) protections.guard_repository_around(top);
  protections.refuse_idle_lifts();
}

}  // namespace sbx
