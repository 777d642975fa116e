#include "policy/file_rules.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "policy/file_tree.h"
#include "policy/git_layout.h"
#include "policy/gpu.h"
#include "policy/mount_aliases.h"
#include "policy/path_key.h"
#include "policy/places.h"
#include "policy/resolver.h"

namespace sbx {
namespace {

// clang-format off
// Something outside the sandbox will later obey these.
constexpr auto default_guarded_names = std::to_array<std::string_view>({
    ".sbx", ".codex", ".agents", ".gemini", ".cursor", ".opencode", "opencode.json", ".mcp.json", ".aws", ".vscode",
    ".idea", ".envrc", ".gitmodules", ".claude/settings.json", ".claude/settings.local.json", ".claude/agents",
    ".claude/commands", ".claude/skills", ".claude/hooks", ".bashrc", ".bash_profile", ".bash_login", ".profile",
    ".zshrc", ".zshenv", ".zprofile", ".gitconfig", ".ripgreprc"});

constexpr auto usable_devices = std::to_array<std::string_view>({
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"});
// clang-format on

constexpr auto own_programs =
    std::to_array<std::string_view>({"bin/sbx", "bin/sbx-shim", "bin/sbx-shell", SBX_HELPER_DIR});

bool is_grant(Effect effect) { return effect == Effect::read || effect == Effect::write; }

FileRule built_in(Effect effect, PathKind kind, std::string_view origin = "sbx") {
  return {.effect = effect, .kind = kind, .origin = std::string(origin)};
}

// Whether the path, or a directory above it, is in the set.
bool lies_in(const std::set<std::string, std::less<>>& directories, std::string_view path) {
  for (; path != "/"; path = parent_path(path)) {
    if (directories.contains(path)) return true;
  }
  return directories.contains(path);
}

class Expansion {
 public:
  Expansion(const FileRequests& requests, const Environment& environment, Places& places)
      : requests_(requests),
        workspace_(requests.workspace),
        environment_(environment),
        places_(places),
        disk_(places.state),
        policy_{.workspace = workspace_, .git = requests.git, .new_repositories = requests.new_repositories} {}

  FilePolicy finish() && {
    policy_.rules.reserve(2 * requests_.paths.size() + 2 * default_guarded_names.size());
    add_devices();
    hide_state();
    for (const PathRequest& request : requests_.paths) add_request(request);
    add_grants();
    if (requests_.gpu) add_gpus();

    // What follows depends on what the rules so far let the command do.
    FilePolicy requested = policy_with(std::exchange(policy_.rules, {}));
    const FileTree tree(requested);
    settle_cache(tree);
    add_private_tmp(tree);
    protect_own_files(tree);
    lift_defaults();
    guard_tops(tree);
    guard_repository(tree);
    refuse_idle_lifts();
    std::ranges::move(policy_.rules, std::back_inserter(requested.rules));
    policy_.rules = std::move(requested.rules);
    add_aliases();
    return std::move(policy_);
  }

 private:
  struct Grant {
    const PathRequest* request;
    Resolution place;
    PathKind kind;
  };

  [[nodiscard]] FilePolicy policy_with(std::vector<FileRule> rules) const {
    FilePolicy copy = policy_;
    copy.rules = std::move(rules);
    return copy;
  }

  void add(FileRule rule, std::string path) {
    rule.path = std::move(path);
    policy_.rules.push_back(std::move(rule));
  }

  // Adds a rule, and pins whatever could make its path lead elsewhere.
  void add_at(const FileRule& rule, const Resolution& place) {
    for (const Strings* entries : {&place.links, &place.detours}) {
      for (const std::string& entry : *entries) {
        if (pinned_.insert(entry).second) add({.effect = Effect::pin, .origin = rule.origin}, entry);
      }
    }
    // A config file that is a link to /dev/null must not take that device away.
    if (!place.per_process && !contains(usable_devices, place.path)) add(rule, place.path);
  }

  void restrict(const FileRule& rule, const Resolution& place) {
    add_at(rule, place);
    if (rule.pattern.empty()) {
      for (const std::string& link : place.final_links) add(rule, link);
    }
    // Were its mode changed, the links that could not be seen in it would lead past the rule.
    if (!place.closed.empty() && closed_.insert(place.closed).second) {
      add(built_in(Effect::protect, PathKind::plain, "sbx cannot search it"), place.closed);
    }
  }

  void add_aliases() {
    const Result<std::string> mounts = read_file(AT_FDCWD, "/proc/self/mountinfo", 64 << 20);
    if (!mounts)
      throw Failure("cannot read /proc/self/mountinfo: " + error_text(mounts.error().code), "sbx needs /proc");
    for (FileRule& alias : restrictions_under_aliases(policy_.rules, *mounts)) {
      // Mounting /dev/null on a file is a usual way to mask it.
      if (!contains(usable_devices, alias.path)) policy_.rules.push_back(std::move(alias));
    }
  }

  void add_devices() {
    add(built_in(Effect::none, PathKind::device), "/dev");
    add(built_in(Effect::none, PathKind::device), "/dev/pts");
    for (const std::string_view device : usable_devices) {
      const Resolution place = resolver_.resolve(device);
      if (S_ISCHR(place.type)) add(built_in(Effect::write, PathKind::device), place.path);
    }
    const Resolution shared_memory = resolver_.resolve("/dev/shm");
    if (shared_memory.exists()) add_at(built_in(Effect::write, PathKind::shared_memory), shared_memory);
  }

  // A node is the deepest path, so its grant would win over whatever restricts its folder.
  void add_gpus() {
    FilePolicy in_dev;
    std::ranges::copy_if(policy_.rules, std::back_inserter(in_dev.rules), [](const FileRule& rule) {
      return rule.kind != PathKind::device && is_within(rule.path, "/dev");
    });
    add_gpus("/dev", FileTree(in_dev));
  }

  // Each node by name, so that nothing can be made beside them.
  void add_gpus(const std::string& directory, const FileTree& requested) {
    for (const DirectoryEntry& entry : list_directory(AT_FDCWD, directory).value_or({})) {
      const std::string path = child_path(directory, entry.name);
      if (!is_gpu_path(path)) continue;
      if (entry.type == DT_DIR) add_gpus(path, requested);
      const Standing standing = requested.standing(path, disk_);
      if (entry.type != DT_CHR || (standing.access != nullptr && standing.effect() == Effect::none)) continue;
      add(built_in(standing.protection == nullptr ? Effect::write : Effect::read, PathKind::device, "gpu"), path);
    }
  }

  void hide_state() {
    if (places_.state.empty()) return;
    const Resolution place = resolver_.resolve(places_.state);
    state_ = place.path;
    restrict({.effect = Effect::none, .kind = PathKind::own, .layer = FileRule::ceiling, .origin = "sbx"}, place);
  }

  void add_request(const PathRequest& request) {
    const PathKey key = parse_key(request, workspace_, environment_, places_);
    if (is_grant(request.effect) && !key.pattern.empty()) {
      refuse_key(request, "a grant cannot have a wildcard", "grant the directory; only none and protect take patterns");
    }
    for (const KeyStart& start : key.starts) {
      Resolution place = resolver_.resolve(start.directory, key.literal);
      if (is_grant(request.effect)) {
        consider_grant({&request, std::move(place), start.kind}, key.literal.empty());
        continue;
      }
      if (request.kind == PathKind::plain && place.per_process) {
        refuse_key(request, "it is another place for each process, so no rule can hold it");
      }
      const bool is_usable = place.links.empty() && contains(usable_devices, place.path);
      if (request.kind == PathKind::plain && (is_usable || place.path == "/dev/pts/ptmx")) {
        refuse_key(request, "this device is always usable");
      }
      restrict({"", key.pattern, request.effect, request.kind, request.layer, request.origin}, place);
    }
  }

  void consider_grant(Grant grant, bool is_whole_place) {
    const Resolution& place = grant.place;
    if (!state_.empty() && is_within(place.path, state_)) return;
    // In a nested run :tmp and :cache can lie in the outer one's private directory, which keeps its own rule.
    const bool is_scratch = grant.kind == PathKind::temporary || grant.kind == PathKind::unguarded;
    if (is_scratch && grant.request->effect == Effect::write && !places_.private_tmp.empty() &&
        is_within(place.path, places_.private_tmp)) {
      return;
    }
    const bool is_cache = grant.kind == PathKind::unguarded && is_whole_place && grant.request->effect == Effect::write;
    if (!place.exists() && !(is_cache && can_make(place.path))) return;
    if (is_cache) cache_ = place.path;
    if (grant.request->effect == Effect::write) write_roots_.insert(place.path);
    grants_.push_back(std::move(grant));
  }

  bool can_make(std::string_view path) {
    Resolution above = resolver_.resolve(path);
    while (!above.exists()) above = resolver_.resolve(path = parent_path(path));
    return S_ISDIR(above.type) && !is_within(above.path, "/proc") && ::access(above.path.c_str(), W_OK | X_OK) == 0;
  }

  // An earlier command may have planted it. Null if there is none.
  [[nodiscard]] const std::string* writable_link(const Resolution& place) const {
    const auto found = std::ranges::find_if(
        place.links, [&](const std::string& link) { return lies_in(write_roots_, parent_path(link)); });
    return found == place.links.end() ? nullptr : &*found;
  }

  void add_grant(const Grant& grant) {
    const PathRequest& request = *grant.request;
    add_at({"", {}, request.effect, grant.kind, request.layer, request.origin}, grant.place);
    if (request.effect == Effect::write && grant.kind == PathKind::plain && S_ISDIR(grant.place.type)) {
      tops_.insert(grant.place.path);
    }
  }

  // A grant through a link that a command could have made must open nothing new.
  void add_grants() {
    std::vector<const Grant*> doubtful;
    for (const Grant& grant : grants_) {
      if (writable_link(grant.place) == nullptr) {
        add_grant(grant);
      } else {
        doubtful.push_back(&grant);
      }
    }
    if (doubtful.empty()) return;
    const FilePolicy certain = policy_;
    const FileTree tree(certain);
    for (const Grant* grant : doubtful) {
      const Standing target = tree.standing(grant->place.path, disk_);
      if (is_writable(target)) {
        // The link must not carry a place's privileges, such as having nothing protected, to its target.
        add_grant({grant->request, grant->place, target.access->kind});
      } else if (grant->request->effect == Effect::write) {
        refuse_key(*grant->request,
                   "the link " + *writable_link(grant->place) + " lies in a writable tree and leads out of it, to " +
                       grant->place.path,
                   "a sandboxed command could have made that link; if you trust it, grant its target instead");
      }
    }
  }

  static bool is_writable(const Standing& standing) {
    return standing.effect() == Effect::write && !standing.is(PathKind::device) &&
           !standing.is(PathKind::shared_memory);
  }

  void settle_cache(const FileTree& tree) {
    if (places_.cache.empty() && !cache_.empty() && is_writable(tree.standing(cache_, disk_))) places_.cache = cache_;
  }

  void add_private_tmp(const FileTree& tree) {
    if (places_.private_tmp.empty()) {
      const std::string named = value_of(environment_, "TMPDIR");
      const Resolution usual = resolver_.resolve(named.starts_with('/') ? named : "/tmp");
      const bool is_usable = S_ISDIR(usual.type) && is_writable(tree.standing(usual.path, disk_));
      if (is_usable && !requests_.needs_private_tmp) return;
      const std::string parent = private_tmp_parent(usual);
      if (parent.empty()) return;
      places_.private_tmp = child_path(parent, "sbx-" + random_hex(16));
      places_.tmpdir_is_private = !is_usable;
    }
    add(built_in(Effect::write, PathKind::unguarded, "private $TMPDIR"), places_.private_tmp);
  }

  // Not a folder in /tmp or the workspace, since another sandbox could swap that for a link.
  std::string private_tmp_parent(const Resolution& usual) {
    const auto takes_entries = [](const Resolution& place) {
      return S_ISDIR(place.type) && ::access(place.path.c_str(), W_OK | X_OK) == 0;
    };
    const Resolution tmp = resolver_.resolve("/tmp");
    const bool is_swappable =
        !usual.links.empty() || is_within(usual.path, tmp.path) || is_within(usual.path, workspace_);
    if (!is_swappable && takes_entries(usual) && !is_too_wide_for_scratch(usual.path, workspace_, places_)) {
      return usual.path;
    }
    if (takes_entries(tmp)) return tmp.path;
    for (const std::string_view other : {"/var/tmp", "/dev/shm"}) {
      if (const Resolution place = resolver_.resolve(other); takes_entries(place)) return place.path;
    }
    return {};
  }

  void protect_own_files(const FileTree& tree) {
    const FileRule protection = built_in(Effect::protect, PathKind::own);
    for (const std::string& path : {places_.config, places_.state, std::string("/etc/sbx")}) {
      if (!path.empty()) restrict(protection, resolver_.resolve(path));
    }
    const std::string root = installation_root();
    for (const std::string_view name : own_programs) {
      const Resolution place = resolver_.resolve(root, name);
      restrict(protection, place);
      // `sbx status` and `sbx escalate` are run from inside.
      if (place.exists() && tree.standing(place.path, disk_).effect() == Effect::none) {
        add_at(built_in(Effect::read, PathKind::own), place);
      }
    }
  }

  void lift_defaults() {
    policy_.guarded_names.assign(default_guarded_names.begin(), default_guarded_names.end());
    for (const std::string& name : requests_.more_guarded_names) policy_.guarded_names.push_back(name);
    for (PathRequest request : requests_.lifted) {
      request.effect = Effect::write;
      const PathKey key = parse_key(request, workspace_, environment_, places_);
      if (!key.pattern.empty()) refuse_key(request, "a wildcard cannot lift a protection");
      for (const KeyStart& start : key.starts) lift(child_path(start.directory, key.literal), request);
    }
  }

  // What is lifted is writable, so a link there, or on the way there, must not lift its target.
  void lift(const std::string& spelled, const PathRequest& request) {
    const Resolution parent = resolver_.resolve(parent_path(spelled));
    const std::string path = writable_link(parent) == nullptr ? child_path(parent.path, base_name(spelled)) : spelled;
    policy_.lifted.push_back(path);
    const std::string folder = std::string(base_name(path)) + '/';
    for (const std::string& name : policy_.guarded_names) {
      if (name.starts_with(folder)) policy_.lifted.push_back(child_path(parent_path(path), name));
    }
    const auto is_its_name = [&](const std::string& name) {
      return path.ends_with('/' + name) || name.starts_with(folder);
    };
    // A profile serves many workspaces, so what it lifts need not be protected in this one.
    if (request.origin.starts_with("--") && std::ranges::none_of(policy_.guarded_names, is_its_name)) {
      idle_lifts_.emplace(path, request);
    }
  }

  void refuse_idle_lifts() const {
    if (idle_lifts_.empty()) return;
    refuse_key(idle_lifts_.begin()->second, "no default protection has this path",
               "name the whole of what is protected, such as .vscode; `sbx why write PATH` gives the flags");
  }

  [[nodiscard]] bool is_lifted(const Resolution& place) {
    idle_lifts_.erase(place.path);
    for (const std::string& link : place.final_links) idle_lifts_.erase(link);
    const auto lifted = [&](const std::string& path) { return contains(policy_.lifted, path); };
    return lifted(place.path) || std::ranges::any_of(place.final_links, lifted);
  }

  void guard_tops(const FileTree& tree) {
    // A later layer may have taken a grant back.
    std::erase_if(tops_, [&](const std::string& top) { return !is_writable(tree.standing(top, disk_)); });
    tops_.insert(workspace_);
    const FileRule protection = built_in(Effect::protect, PathKind::plain, FileRule::by_default);
    for (const std::string& top : tops_) {
      for (const std::string& name : policy_.guarded_names) {
        const Resolution place = resolver_.resolve(top, name);
        if (!contains(policy_.lifted, child_path(top, name)) && !is_lifted(place)) restrict(protection, place);
      }
    }
  }

  void guard_repository(const FileTree& tree) {
    const FileRule marker = built_in(Effect::git_directory, PathKind::plain, "git");
    const std::string top = work_tree_top(workspace_);
    const Resolution at_top = resolver_.resolve(workspace_, ".git");
    const bool may_be_made = policy_.git == GitMode::commit && !at_top.exists() && at_top.final_links.empty();
    if (policy_.git != GitMode::write && !may_be_made) restrict(marker, at_top);
    if (top.empty()) return;

    const GitLayout layout = find_git_layout(resolver_, child_path(top, ".git"));
    grant_repository(tree, top, layout);
    if (policy_.git == GitMode::write) return;
    if (top != workspace_) restrict(marker, layout.dot_git);
    if (layout.directory.path != layout.dot_git.path) restrict(marker, layout.directory);
    if (layout.common.path != layout.directory.path) restrict(marker, layout.common);
    // `git status` enters each submodule, so a repository of the sandbox's own must not take its place.
    for (const std::string& submodule : submodule_paths(top)) {
      restrict(marker, resolver_.resolve(submodule, ".git"));
    }

    const Strings in_place = {child_path(layout.common.path, "hooks"), child_path(layout.common.path, "config"),
                              child_path(layout.directory.path, "config.worktree")};
    for (const auto& [place, role] : obeyed_paths(resolver_, top, layout, environment_, places_.home)) {
      if ((place.links.empty() && contains(in_place, place.path)) || is_lifted(place)) continue;
      const std::string origin = std::string(FileRule::by_default) + ", as git's " + std::string(role);
      restrict(built_in(Effect::protect, PathKind::plain, origin), place);
    }
  }

  // The repository's data may lie outside the workspace: above it, or in the main work tree of a linked one.
  void grant_repository(const FileTree& tree, const std::string& top, const GitLayout& layout) {
    const bool is_linked = is_linked_worktree(resolver_, layout);
    const bool is_above = top != workspace_ && layout.common.path == child_path(top, ".git") &&
                          S_ISDIR(layout.common.type) && top != "/" && top != resolver_.resolve(places_.home).path;
    if (!is_linked && !is_above) return;
    const Standing now = tree.standing(layout.common.path, disk_);
    const bool is_denied = now.access != nullptr && now.effect() == Effect::none;
    const bool is_named = now.access != nullptr && now.access->path == layout.common.path;
    if (is_denied || is_named || now.effect() == Effect::write) return;
    if (policy_.git != GitMode::read_only && is_writable(tree.standing(workspace_, disk_))) {
      add(built_in(Effect::write, PathKind::plain, "the workspace's repository"), layout.common.path);
    } else if (now.effect() == Effect::none && top == workspace_) {
      add(built_in(Effect::read, PathKind::plain, "the workspace's repository"), layout.common.path);
    }
  }

  const FileRequests& requests_;
  const std::string& workspace_;
  const Environment& environment_;
  Places& places_;
  const PathDisk disk_;
  Resolver resolver_;
  FilePolicy policy_;
  std::vector<Grant> grants_;
  std::set<std::string, std::less<>> write_roots_, tops_, pinned_, closed_;
  std::map<std::string, PathRequest> idle_lifts_;  // by path: those that have met no protection so far
  std::string state_, cache_;
};

}  // namespace

std::string work_tree_top(const std::string& directory) {
  for (std::string_view top = directory;; top = parent_path(top)) {
    // git passes over a `.git` folder with no HEAD, and stops at any `.git` file.
    const Result<struct stat> head = stat_at(AT_FDCWD, child_path(top, ".git/HEAD"));
    if (head || (head.failed_with(ENOTDIR) && stat_at(AT_FDCWD, child_path(top, ".git")))) return std::string(top);
    if (top == "/") return {};
  }
}

FilePolicy expand_file_rules(const FileRequests& requests, const Environment& environment, Places& places) {
  return Expansion(requests, environment, places).finish();
}

Strings resolve_key(const PathRequest& request, const std::string& workspace, const Environment& environment,
                    const Places& places) {
  const PathKey key = parse_key(request, workspace, environment, places);
  Resolver resolver;
  Strings paths;
  for (const KeyStart& start : key.starts) paths.push_back(resolver.resolve(start.directory, key.literal).path);
  return paths;
}

}  // namespace sbx
