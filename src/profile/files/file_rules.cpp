#include "profile/files/file_rules.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "profile/files/closed_folders.h"
#include "profile/files/default_protections.h"
#include "profile/files/mount_aliases.h"
#include "profile/files/path_key.h"
#include "profile/places.h"
#include "rules/file_tree.h"
#include "rules/gpu.h"
#include "rules/links.h"
#include "rules/protected_names.h"
#include "rules/resolver.h"
#include "rules/rule_list.h"

namespace sbx {
namespace {

constexpr auto own_programs =
    std::to_array<std::string_view>({"bin/sbx", "bin/sbx-shim", "bin/sbx-shell", SBX_HELPER_DIR});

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
        policy_{.workspace = workspace_,
                .home = places.home.empty() ? "" : resolver_.resolve(places.home).path,
                .git = requests.git,
                .new_repositories = requests.new_repositories} {}

  FilePolicy finish() && {
    policy_.rules.reserve(2 * requests_.paths.size() + 2 * protected_names().at_top.size() +
                          protected_names().at_any_depth.size());
    add_devices();
    hide_state();
    for (const PathRequest& request : requests_.paths) add_request(request);
    add_grants();
    add_missing_grants();
    drop_needless_closings(policy_.rules);
    for (const AbsentPaths& absent : requests_.absent_credentials) hide_absent(absent);
    guard_caches();
    if (requests_.gpu) add_gpus();

    // What follows depends on what the rules so far let the command do.
    FilePolicy requested = policy_with(std::exchange(policy_.rules, {}));
    const FileTree tree(requested);
    open_places_of_work(tree);
    settle_cache(tree);
    add_private_tmp(tree);
    protect_own_files(tree);
    follow_links(tree);
    add_default_protections(requests_, environment_, places_, tree, std::move(tops_), resolver_, policy_);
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

  void restrict(const FileRule& rule, const Resolution& place) {
    list_.restrict(rule, place);
    const bool has_own_links = rule.pattern.empty() && S_ISDIR(place.type) && !is_within(workspace_, place.path);
    if (has_own_links && place.path != state_ && rule.kind != PathKind::closed)
      restricted_folders_.emplace_back(rule, place);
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
    list_.add(built_in(Effect::none, PathKind::device), "/dev");
    list_.add(built_in(Effect::none, PathKind::device), "/dev/pts");
    for (const std::string_view device : usable_devices) {
      const Resolution place = resolver_.resolve(device);
      if (S_ISCHR(place.type)) list_.add(built_in(Effect::write, PathKind::device), place.path);
    }
    const Resolution shared_memory = resolver_.resolve("/dev/shm");
    if (shared_memory.exists()) list_.add_at(built_in(Effect::write, PathKind::shared_memory), shared_memory);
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
      const PathMatch match = requested.match(path, disk_);
      if (entry.type != DT_CHR || (match.access != nullptr && match.effect() == Effect::none)) continue;
      const Effect effect = match.protection == nullptr ? Effect::write : Effect::read;
      list_.add({.effect = effect, .kind = PathKind::device, .origin = "gpu", .source = RuleSource::gpu}, path);
    }
  }

  void hide_state() {
    if (places_.state.empty()) return;
    const Resolution place = resolver_.resolve(places_.state);
    state_ = place.path;
    restrict({.effect = Effect::none, .kind = PathKind::own, .layer = FileRule::ceiling, .origin = "sbx"}, place);
  }

  // Hundreds are named, so they get no rule where their folder is hidden anyway.
  void hide_absent(const AbsentPaths& absent) {
    const Resolution folder = resolver_.resolve(absent.folder);
    const FileRule* deepest = nullptr;
    for (const FileRule& rule : policy_.rules) {
      if (!sets_access(rule.effect) || !rule.pattern.empty() || !is_within(folder.path, rule.path)) continue;
      const bool is_deeper = deepest == nullptr || rule.path.size() > deepest->path.size();
      if (is_deeper || (rule.path == deepest->path && outranks(rule, *deepest))) deepest = &rule;
    }
    if (deepest == nullptr || deepest->effect == Effect::none) return;
    const FileRule rule{.kind = PathKind::credential, .layer = 1, .origin = std::string(tool_origin::credential)};
    for (const std::string& path : absent.paths) list_.restrict(rule, resolver_.resolve(path));
  }

  // Commands make the links in there, so those are not followed.
  void guard_caches() {
    for (const std::string& cache : requests_.caches) {
      if (requests_.hides_caches) {
        list_.restrict({.kind = PathKind::credential,
                        .origin = std::string(tool_origin::caches),
                        .source = RuleSource::other_caches},
                       resolver_.resolve(cache));
      }
      list_.restrict(built_in(Effect::protect, PathKind::own), resolver_.resolve(cache, "settings"));
    }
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
      const bool closes = start.kind == PathKind::closed && key.literal.empty() && key.pattern.empty();
      restrict({"", key.pattern, request.effect, closes ? PathKind::closed : request.kind, request.layer,
                request.origin, request.source},
               place);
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
    if (!place.exists() && !(is_cache && can_make(place.path))) {
      if (grant.request->effect == Effect::write && grant.kind == PathKind::plain) missing_.push_back(std::move(grant));
      return;
    }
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
    list_.add_at({"", {}, request.effect, grant.kind, request.layer, request.origin, request.source}, grant.place);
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
      const PathMatch target = tree.match(grant->place.path, disk_);
      if (target.is_in_writable_tree()) {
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

  // The command may make such a root. One that is writable anyway gets no rule, which would only pin it.
  void add_missing_grants() {
    std::ranges::stable_sort(missing_, {}, [](const Grant& grant) { return grant.place.path; });
    for (const Grant& grant : missing_) {
      const Resolution& place = grant.place;
      const bool is_kernels = is_within(place.path, "/dev") || is_within(place.path, "/proc");
      if (is_kernels || !stat_at(AT_FDCWD, place.path).failed_with(ENOENT) || writable_link(place) != nullptr) continue;
      if (FileTree(policy_).match(place.path, disk_).is_in_writable_tree()) continue;
      add_grant(grant);
      tops_.insert(place.path);
    }
  }

  // A nested run looks for profiles in sbx's config.
  void open_places_of_work(const FileTree& tree) {
    const auto open = [&](const Resolution& place, PathKind kind, std::string_view origin) {
      const PathMatch match = tree.match(place.path, disk_);
      if (place.exists() && match.is(PathKind::closed) && match.access->path != place.path) {
        list_.add_at(built_in(Effect::read, kind, origin), place);
      }
    };
    for (const Resolution& place : places_of_work(workspace_, places_, resolver_))
      open(place, PathKind::plain, "the work tree");
    if (!places_.config.empty()) open(resolver_.resolve(places_.config), PathKind::own, "sbx");
  }

  void settle_cache(const FileTree& tree) {
    if (places_.cache.empty() && !cache_.empty() && tree.match(cache_, disk_).is_in_writable_tree())
      places_.cache = cache_;
  }

  void add_private_tmp(const FileTree& tree) {
    if (places_.private_tmp.empty()) {
      const std::string named = value_of(environment_, "TMPDIR");
      const Resolution usual = resolver_.resolve(named.starts_with('/') ? named : "/tmp");
      const bool is_usable = S_ISDIR(usual.type) && tree.match(usual.path, disk_).is_in_writable_tree();
      if (is_usable && !requests_.needs_private_tmp) return;
      const std::string parent = private_tmp_parent(usual);
      if (parent.empty()) return;
      places_.private_tmp = child_path(parent, "sbx-" + random_hex(16));
      places_.tmpdir_is_private = !is_usable;
    }
    list_.add(built_in(Effect::write, PathKind::unguarded, "private $TMPDIR"), places_.private_tmp);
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
      list_.restrict(protection, place);  // the links in there lead only to these, so they need no search
      // `sbx status` and `sbx escalate` are run from inside.
      if (place.exists() && tree.match(place.path, disk_).effect() == Effect::none) {
        list_.add_at(built_in(Effect::read, PathKind::own), place);
      }
    }
  }

  // Whether a rule's path still has its effect is known only once all rules are there.
  void follow_links(const FileTree& tree) {
    for (const auto& [rule, folder] : restricted_folders_) {
      const bool hides = rule.effect == Effect::none;
      const Search search = rule.kind == PathKind::plain ? Search::full : Search::brief;
      for (const Resolution& target : links_beneath(resolver_, folder, search)) {
        if (is_within(workspace_, target.path) || is_within(places_.home, target.path)) continue;
        // A stale lock or a socket holds no secret, and hiding one in /tmp would slow every read.
        const bool is_hidden = tree.match(target.links.front(), disk_).effect() == Effect::none;
        if (hides && !(is_hidden && (S_ISREG(target.type) || S_ISDIR(target.type)))) continue;
        list_.restrict(rule, target);
      }
    }
  }

  const FileRequests& requests_;
  const std::string& workspace_;
  const Environment& environment_;
  Places& places_;
  const PathDisk disk_;
  Resolver resolver_;
  FilePolicy policy_;
  RuleList list_{policy_.rules};
  std::vector<Grant> grants_, missing_;
  std::vector<std::pair<FileRule, Resolution>> restricted_folders_;
  std::set<std::string, std::less<>> write_roots_;
  std::set<std::string> tops_;
  std::string state_, cache_;
};

}  // namespace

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
