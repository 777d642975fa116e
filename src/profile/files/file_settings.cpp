#include "profile/files/file_settings.h"

#include <algorithm>

#include "base/path.h"
#include "profile/files/masks.h"
#include "profile/files/mistyped_paths.h"
#include "profile/files/path_key.h"
#include "profile/places.h"
#include "profile/tools/tool_rules.h"
#include "rules/domains.h"
#include "rules/file_tree.h"

namespace sbx {
namespace {

// A key that is "." from this path takes a `*` in the path as an ordinary character.
PathRequest from_folder(PathRequest request, const std::string& folder) {
  const size_t slash = request.key.find('/');
  request.key = slash == std::string::npos ? "." : '.' + request.key.substr(slash);
  request.base = folder;
  return request;
}

std::vector<PathRequest> requested_paths(const std::vector<PathRequest>& asked, const std::vector<Ceiling>& ceilings,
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
  for (const PathRequest& request : asked) {
    if (grants_tools(request)) continue;
    if (request.kind != PathKind::credential) {
      paths.push_back(request);
    } else if (const std::string variable = credential_variable(request); variable.empty()) {
      add_for_both_homes(request);
    } else {
      const size_t slash = std::min(request.key.find('/'), request.key.size());
      std::string place = value_of(environment, variable);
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
         std::ranges::all_of(files.paths, is_write) && files.masks.empty() &&
         std::ranges::none_of(ceilings, limits_files) && value_or(files.git, GitMode::write) == GitMode::write &&
         files.guarded_names.empty() && value_or(files.new_repositories, true) && policy.process.gpu &&
         !policy.process.hide_others && policy.approval.command.empty();
}

bool is_writable(const std::string& path, const Policy& policy) {
  return FileTree(policy.files).match(path, PathDisk(policy.places.state)).effect() == Effect::write;
}

void refuse_mistyped_paths(const Layer::Files& files, const std::vector<Restrictions>& projects,
                           const std::vector<Ceiling>& ceilings, const Policy& policy, const Environment& environment) {
  const auto check_one = [&](const PathRequest& request) {
    refuse_if_mistyped(request, policy.files.workspace, environment, policy.places);
  };
  std::ranges::for_each(files.paths, check_one);
  std::ranges::for_each(files.masks, check_one);
  for (const Given<std::string>& name : files.guarded_names) {
    check_one({.key = name.value, .effect = Effect::protect, .origin = name.origin});
  }
  for (const Restrictions& project : projects) std::ranges::for_each(project.access, check_one);
  for (const Ceiling& ceiling : ceilings) std::ranges::for_each(ceiling.restrictions, check_one);
}

void hide_credentials(const ToolFiles& found, FileRequests& requests) {
  requests.paths.insert(requests.paths.end(), found.hidden.begin(), found.hidden.end());
  requests.absent_credentials = found.absent_credentials;
  requests.caches = found.caches;
  requests.hides_caches = true;
}

// The access that the project's own rules give, with the flags laid over them as over any profile.
FilePolicy project_access(const Restrictions& project, const ProfileChain& chain, const Policy& policy,
                          const ToolFiles& found, const Environment& environment) {
  std::vector<PathRequest> paths = project.access;
  std::ranges::copy_if(chain.merged.files.paths, std::back_inserter(paths), [&](const PathRequest& request) {
    return request.layer == chain.layers && (request.effect == Effect::read || request.effect == Effect::write);
  });
  Places places = policy.places;
  FileRequests requests{.workspace = policy.files.workspace,
                        .paths = requested_paths(paths, {}, policy, environment),
                        .git = policy.files.git,
                        .gpu = policy.process.gpu};
  if (project.is_closed) hide_credentials(found, requests);
  FilePolicy access = expand_file_rules(requests, environment, places);
  std::erase_if(access.rules, [&](const FileRule& rule) { return rule.path == places.private_tmp; });
  if (!project.is_closed) access.rules.push_back({.path = "/", .effect = Effect::write});

  // `--read ~` may open what the project hides, but must not become a limit of the project's.
  const auto is_read_flag = [&](const FileRule& rule) {
    return rule.layer == chain.layers && rule.effect == Effect::read;
  };
  if (std::ranges::none_of(access.rules, is_read_flag)) return access;
  FilePolicy others = access;
  std::erase_if(others.rules, is_read_flag);
  const FileTree tree(others);
  std::erase_if(access.rules, [&](const FileRule& rule) {
    return is_read_flag(rule) && tree.match(rule.path, PathDisk(places.state)).effect() != Effect::none;
  });
  return access;
}

void find_tainted(Policy& policy) {
  policy.places.tainted.clear();
  for (const FileRule& rule : policy.files.rules) {
    const bool is_root = rule.effect == Effect::write && rule.kind != PathKind::device;
    if (is_root) policy.places.tainted.push_back(rule.path);
  }
}

std::vector<Bound> project_bounds(const std::vector<Restrictions>& projects, const ProfileChain& chain,
                                  const Policy& policy, const ToolFiles& found, const Environment& environment) {
  const auto is_tools_flag = [&](const PathRequest& one) { return one.layer == chain.layers && grants_tools(one); };
  std::vector<Bound> bounds;
  for (const Restrictions& project : projects) {
    if (project.access.empty()) continue;
    bounds.push_back({project_access(project, chain, policy, found, environment),
                      std::ranges::any_of(project.access, grants_tools) ||
                          std::ranges::any_of(chain.merged.files.paths, is_tools_flag)});
  }
  return bounds;
}

}  // namespace

Strings settle_files(const ProfileChain& chain, const std::vector<Restrictions>& projects,
                     const std::vector<Ceiling>& ceilings, const Strings& files_in_use, const Environment& environment,
                     const Policy* outer, Policy& policy) {
  const bool project_limits_files = std::ranges::any_of(projects, &Restrictions::limits_files);
  if (policy.unconfined || (!project_limits_files && is_unrestricted(chain.merged, ceilings, policy))) {
    policy.files.git = GitMode::write;
    policy.files.unrestricted = true;
    if (policy.unconfined) return {};
    if (needs_authority(policy.network) && policy.places.private_tmp.empty()) {
      policy.places.private_tmp = "/tmp/sbx-" + random_hex(16);  // for the proxy's certificate
    }
    for (const Ceiling& ceiling : ceilings) hold_paths_to(ceiling, policy, chain.built_in_layers, environment);
    return {};
  }
  const Layer::Files& files = chain.merged.files;
  refuse_mistyped_paths(files, projects, ceilings, policy, environment);
  FileRequests requests{.workspace = policy.files.workspace,
                        .paths = requested_paths(files.paths, ceilings, policy, environment),
                        .lifted = files.lifted,
                        .more_guarded_names = values_of(files.guarded_names),
                        .git = value_or(files.git, GitMode::read_only),
                        .new_repositories = value_or(files.new_repositories, true),
                        .gpu = policy.process.gpu,
                        .needs_private_tmp = needs_authority(policy.network)};
  for (const std::string& file : files_in_use) {
    requests.paths.push_back(
        {.key = ".", .base = file, .effect = Effect::protect, .kind = PathKind::own, .origin = "in use by sbx"});
  }
  ToolFiles found = find_tool_files(policy, environment, outer);
  std::ranges::copy(chain.merged.agent.commands_read, std::back_inserter(found.readable));
  requests.caches = found.caches;
  const bool hides_credentials = contains(chain.built_ins, "bare");
  if (hides_credentials) hide_credentials(found, requests);
  const ToolRequest tools{found, std::ranges::any_of(files.paths, grants_tools), hides_credentials, outer};
  Strings notices;
  const auto expand = [&] {
    policy.files = expand_file_rules(requests, environment, policy.places);
    for (const Ceiling& ceiling : ceilings) hold_paths_to(ceiling, policy, chain.built_in_layers, environment);
    if (project_limits_files) find_tainted(policy);
    notices = add_tools_within(project_bounds(projects, chain, policy, found, environment), tools, environment, policy);
  };
  expand();
  const Masks masks = files.masks.empty() ? Masks{} : prepare_masks(files.masks, environment, outer, policy);
  const auto expand_with_masks = [&] {
    expand();
    serve_masks(masks, policy, notices);
  };
  std::ranges::copy(files.masks, std::back_inserter(requests.paths));
  if (!files.masks.empty()) expand_with_masks();
  if (ceilings.empty() && !project_limits_files) return notices;

  // Where a ceiling or a project has taken the temporary folder or the cache, a private temporary folder stands in.
  const std::string tmpdir = value_of(environment, "TMPDIR");
  const Strings temporary = resolve_key({.key = ".", .base = tmpdir.starts_with('/') ? tmpdir : "/tmp"},
                                        policy.files.workspace, environment, policy.places);
  const bool lost_tmp = !policy.places.tmpdir_is_private && !is_writable(temporary.at(0), policy);
  const bool lost_cache = !policy.places.cache.empty() && !is_writable(policy.places.cache, policy);
  if (!lost_tmp && !lost_cache) return notices;
  requests.needs_private_tmp = true;
  expand_with_masks();
  if (lost_tmp) policy.places.tmpdir_is_private = true;
  if (lost_cache) policy.places.cache.clear();
  return notices;
}

}  // namespace sbx
