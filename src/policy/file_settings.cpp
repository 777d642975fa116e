#include "policy/file_settings.h"

#include <algorithm>

#include "base/path.h"
#include "policy/file_tree.h"
#include "policy/places.h"

namespace sbx {
namespace {

// A key that is "." from this path takes a `*` in the path as an ordinary character.
PathRequest from_folder(PathRequest request, const std::string& folder) {
  const size_t slash = request.key.find('/');
  request.key = slash == std::string::npos ? "." : '.' + request.key.substr(slash);
  request.base = folder;
  return request;
}

// Tools are often told to keep no credentials by pointing their variable at /dev/null or at a common folder.
// In a nested run, the outer one has pointed some of them into its cache.
bool can_hold_credentials(const std::string& path, const Policy& policy) {
  const Places& places = policy.places;
  const auto is_in = [&](const std::string& folder) { return !folder.empty() && is_within(path, folder); };
  return !is_in("/dev") && !is_in("/proc") && !is_in(places.cache) && !is_in(places.private_tmp) && path != "/tmp" &&
         !is_within(policy.files.workspace, path) && !is_within(places.home, path);
}

std::vector<PathRequest> requested_paths(const Layer::Files& files, const std::vector<Ceiling>& ceilings,
                                         const Policy& policy, const Environment& environment) {
  const std::string true_home = account_home();
  std::vector<PathRequest> paths;
  // A changed $HOME must not uncover what is hidden in the real one.
  const auto add_for_both_homes = [&](const PathRequest& request) {
    paths.push_back(request);
    if ((request.key == "~" || request.key.starts_with("~/")) && !true_home.empty() &&
        true_home != policy.places.home) {
      paths.push_back(from_folder(request, true_home));
    }
  };
  for (const PathRequest& request : files.paths) {
    if (request.kind != PathKind::credential) {
      paths.push_back(request);
    } else if (!request.key.starts_with('$')) {
      add_for_both_homes(request);
    } else {
      const size_t slash = std::min(request.key.find('/'), request.key.size());
      std::string place = value_of(environment, request.key.substr(1, slash - 1));
      while (place.size() > 1 && place.ends_with('/')) place.pop_back();
      if (place.starts_with('/') && can_hold_credentials(place + request.key.substr(slash), policy)) {
        paths.push_back(from_folder(request, place));
      }
    }
  }
  for (const Ceiling& ceiling : ceilings) std::ranges::for_each(ceiling.restrictions, add_for_both_homes);
  return paths;
}

// `external` has no file rules until someone adds one that takes something away, or an approver to protect.
bool is_unrestricted(const Layer& settings, const std::vector<Ceiling>& ceilings, const Policy& policy) {
  const Layer::Files& files = settings.files;
  const auto is_write = [](const PathRequest& request) { return request.effect == Effect::write; };
  // A ceiling that the command could rewrite needs protecting too.
  const auto limits_files = [](const Ceiling& ceiling) {
    return ceiling.writable || !ceiling.restrictions.empty() || !ceiling.machine_wide || ::geteuid() == 0;
  };
  return value_or(settings.confinement, Confinement::full) == Confinement::no_files &&
         std::ranges::all_of(files.paths, is_write) && std::ranges::none_of(ceilings, limits_files) &&
         value_or(files.git, GitMode::write) == GitMode::write && files.guarded_names.empty() &&
         value_or(files.new_repositories, true) && policy.process.gpu && !policy.process.hide_others &&
         policy.approval.command.empty();
}

bool is_writable(const std::string& path, const Policy& policy) {
  return FileTree(policy.files).standing(path, PathDisk(policy.places.state)).effect() == Effect::write;
}

}  // namespace

void settle_files(const ProfileChain& chain, const std::vector<Ceiling>& ceilings, const Strings& files_in_use,
                  const Environment& environment, Policy& policy) {
  if (policy.unconfined || is_unrestricted(chain.merged, ceilings, policy)) {
    policy.files.git = GitMode::write;
    policy.files.unrestricted = true;
    if (policy.unconfined) return;
    if (!policy.network.secrets.empty() && policy.places.private_tmp.empty()) {
      policy.places.private_tmp = "/tmp/sbx-" + random_hex(16);  // for the proxy's certificate
    }
    for (const Ceiling& ceiling : ceilings) hold_paths_to(ceiling, policy, chain.built_in_layers, environment);
    return;
  }
  const Layer::Files& files = chain.merged.files;
  FileRequests requests{.workspace = policy.files.workspace,
                        .paths = requested_paths(files, ceilings, policy, environment),
                        .lifted = files.lifted,
                        .more_guarded_names = values_of(files.guarded_names),
                        .git = value_or(files.git, GitMode::read_only),
                        .new_repositories = value_or(files.new_repositories, true),
                        .gpu = policy.process.gpu,
                        .needs_private_tmp = !policy.network.secrets.empty()};
  for (const std::string& file : files_in_use) {
    requests.paths.push_back(
        {.key = ".", .base = file, .effect = Effect::protect, .kind = PathKind::own, .origin = "in use by sbx"});
  }
  const auto expand = [&] {
    policy.files = expand_file_rules(requests, environment, policy.places);
    for (const Ceiling& ceiling : ceilings) hold_paths_to(ceiling, policy, chain.built_in_layers, environment);
  };
  expand();
  if (ceilings.empty()) return;

  // Where a ceiling has taken the temporary folder or the cache, a private temporary folder stands in.
  const std::string tmpdir = value_of(environment, "TMPDIR");
  const Strings temporary = resolve_key({.key = ".", .base = tmpdir.starts_with('/') ? tmpdir : "/tmp"},
                                        policy.files.workspace, environment, policy.places);
  const bool lost_tmp = !policy.places.tmpdir_is_private && !is_writable(temporary.at(0), policy);
  const bool lost_cache = !policy.places.cache.empty() && !is_writable(policy.places.cache, policy);
  if (!lost_tmp && !lost_cache) return;
  requests.needs_private_tmp = true;
  expand();
  if (lost_tmp) policy.places.tmpdir_is_private = true;
  if (lost_cache) policy.places.cache.clear();
}

}  // namespace sbx
