#include "profile/assemble.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "profile/agents/agent_rights.h"
#include "profile/ceiling.h"
#include "profile/files/file_settings.h"
#include "profile/files/path_key.h"
#include "profile/files/tracked_files.h"
#include "profile/git_access.h"
#include "profile/grants/bounds.h"
#include "profile/grants/saved_grants.h"
#include "profile/network_settings.h"
#include "profile/places.h"
#include "profile/profile_chain.h"
#include "profile/project/project_profile.h"
#include "profile/tools/tools.h"
#include "profile/undo_settings.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

bool is_unconfined(const Layer& settings) {
  return value_or(settings.confinement, Confinement::full) == Confinement::nothing;
}

struct Profiles {
  ProfileChain chain;
  std::vector<Restrictions> restrictions;  // the project's
  bool is_projects = false;
};

Profiles choose_profiles(const PolicyRequest& request, const Workspace& workspace, const Places& places,
                         const Policy* outer, const std::function<void(const std::string&)>& notice) {
  const Strings folders = profile_folders(places, request.machine_folder);
  std::optional<ProfileChain> chain;
  if (!request.profile.empty()) chain = load_profile_chain(request.profile, folders, places.home);
  if (chain && (!request.heeds_project || is_unconfined(chain->merged))) return {std::move(*chain)};

  if (request.workspace.empty() && outer == nullptr) refuse_planted_workspace(workspace.path, places);
  ProjectProfile project = find_project_profile({workspace, places, folders, chain.has_value(), outer});
  if (!project.notice.empty()) notice(project.notice);
  const bool is_projects = !chain && project.trusted;
  if (!chain) chain = std::move(project.trusted);
  if (!chain) {
    const char* usual = !workspace.is_project ? "read-only" : request.agent != nullptr ? "dev" : "workspace-write";
    chain = load_profile_chain(find_profile_file("default", folders).empty() ? usual : "default", folders, places.home);
  }
  return {std::move(*chain), std::move(project.restrictions), is_projects};
}

// `**/x` reads as "anywhere", so it must not stop at the folder that the user happens to be in.
void spread_over_workspace(std::vector<PathRequest>& flags, const std::string& workspace) {
  std::vector<PathRequest> beyond;
  for (PathRequest& request : flags) {
    if (!request.key.starts_with("**/") || request.base.empty()) continue;
    if (!is_within(request.base, workspace)) beyond.push_back(request);
    request.base = workspace;
  }
  flags.insert(flags.end(), beyond.begin(), beyond.end());
}

std::vector<Ceiling> load_ceilings(const PolicyRequest& request) {
  std::vector<Ceiling> ceilings;
  // Only a file that is surely absent is skipped. One that cannot be read stops the run.
  const std::string machine_file = child_path(request.machine_folder, "requirements.toml");
  if (!stat_at(AT_FDCWD, machine_file).failed_with(ENOENT)) {
    ceilings.emplace_back(read_ceiling(machine_file, read_document(machine_file))).machine_wide = true;
  }
  for (const std::string& file : request.requirements) {
    const std::string path = file.starts_with('/') ? file : child_path(real_path(".", "the current directory"), file);
    ceilings.push_back(read_ceiling(path, read_document(path)));
  }
  return ceilings;
}

// No option is accepted and ignored.
void refuse_restrictions_when_unconfined(const Layer& flags, bool more_mechanisms) {
  std::string origin = more_mechanisms ? "--backend or --trace" : "";
  for (const PathRequest& path : flags.files.paths) {
    if (path.effect != Effect::write) origin = path.origin;
  }
  if (!flags.files.masks.empty()) origin = flags.files.masks.front().origin;
  if (value_or(flags.files.git, GitMode::write) != GitMode::write) origin = flags.files.git->origin;
  if (value_or(flags.network.loopback, Loopback::host) != Loopback::host) origin = flags.network.loopback->origin;
  if (!flags.network.allow_domains.empty()) origin = flags.network.allow_domains.front().origin;
  if (flags.process.max_processes) origin = flags.process.max_processes->origin;
  if (origin.empty()) return;
  throw Failure(origin + " cannot hold under danger-full-access, which confines nothing",
                "use --profile external --net to restrict only what you name");
}

// With the network off a name cannot be looked up, so only the proxy can ask about a host.
void offer_proxy_for_questions(Layer& settings, const Layer& flags) {
  const Setting<Ask>& ask = flags.approval.ask ? flags.approval.ask : settings.approval.ask;
  if (ask && ask->value == Ask::live && !settings.network.proxy) settings.network.proxy = {true, ask->origin, true};
}

void refuse_setting_a_secret(const Layer& settings) {
  for (const Given<Assignment>& set : settings.environment.set) {
    const auto is_its = [&](const Given<Secret>& secret) { return secret.value.variable == set.value.name; };
    if (std::ranges::none_of(settings.network.secrets, is_its)) continue;
    throw Failure(set.origin + ": cannot set " + set.value.name + ", which is a secret's variable",
                  "sbx takes a secret from its own environment, and gives the command a stand-in");
  }
}

// A bare name is not looked for on $PATH, which often has folders that a sandbox can write.
Strings approver_command(const Setting<Strings>& setting, const Policy& policy) {
  if (!setting || setting->value.empty()) return {};
  Strings command = setting->value;
  std::string& program = command.front();
  program = with_tilde(program);
  if (program.starts_with("~/")) {
    program.replace(0, 1, policy.places.home);
  } else if (contains(program, '/')) {
    if (!program.starts_with('/')) program = child_path(policy.files.workspace, program);
  } else {
    constexpr std::array folders{"/usr/local/bin"sv, "/usr/bin"sv, "/bin"sv};
    const auto* found = std::ranges::find_if(
        folders, [&](std::string_view folder) { return ::access(child_path(folder, program).c_str(), X_OK) == 0; });
    if (found == folders.end() || program.empty()) {
      throw Failure(setting->origin + ": the approver '" + program + "' is not a system program: give its path");
    }
    program = child_path(*found, program);
  }
  return command;
}

// The approver, and the script or other file that it is given.
Strings approver_files(Strings& command, const std::string& workspace) {
  Strings files;
  for (std::string& word : command) {
    const std::string path = word.starts_with('/') ? word : child_path(workspace, word);
    struct stat status {};
    if (&word != &command.front() && (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))) continue;
    // Made absolute, so that the file which is protected is the one that is used, wherever the approver starts.
    if (contains(word, '/') || contains(word, '.')) word = path;
    files.push_back(path);
  }
  return files;
}

std::optional<uint64_t> limit(const Setting<uint64_t>& setting) {
  return setting ? std::optional(setting->value) : std::nullopt;
}

ProcessPolicy process_policy(const Layer::Process& process) {
  const std::vector<Feature> features = values_of(process.features.value_or(Settings<Feature>{}));
  return {.timeout_ms = limit(process.timeout_ms),
          .max_output = limit(process.max_output),
          .max_lines = limit(process.max_lines),
          .max_processes = limit(process.max_processes),
          .max_memory = limit(process.max_memory),
          .background = process.background ? std::optional(process.background->value) : std::nullopt,
          .hide_others = value_or(process.hide_others, false),
          .debug = contains(features, Feature::debug),
          .gpu = contains(features, Feature::gpu),
          .host_ipc = contains(features, Feature::sysv_ipc)};
}

// Whatever lies within both lists is within one pattern of one of them, but for a pattern's port.
Strings common_domains(const Strings& one, const Strings& other) {
  Strings common;
  for (const std::string& pattern : one) {
    if (domain_pattern_within(pattern, other)) common.push_back(pattern);
  }
  for (const std::string& pattern : other) {
    if (domain_pattern_within(pattern, one)) common.push_back(pattern);
  }
  return common;
}

void add_limits(const Ceiling& ceiling, Policy& policy) {
  policy.approval.may_leave = policy.approval.may_leave && ceiling.leave;
  policy.commands.insert(policy.commands.end(), ceiling.commands.begin(), ceiling.commands.end());
  if (!ceiling.domains) return;
  std::optional<Strings>& domains = policy.network.domain_ceiling;
  domains = domains ? common_domains(*domains, *ceiling.domains) : *ceiling.domains;
}

// `links` gets those on the way to each socket.
Strings socket_addresses(const Settings<PathRequest>& sockets, const Policy& policy, const Environment& environment,
                         Strings& links) {
  Strings addresses;
  for (const auto& [socket, origin, built_in] : sockets) {
    if (socket.key.starts_with('@')) {
      addresses.push_back(socket.key);
      continue;
    }
    const PathKey key = parse_key(socket, policy.files.workspace, environment, policy.places);
    if (!key.pattern.empty()) refuse_key(socket, "a socket's path cannot have a wildcard");
    for (const KeyStart& start : key.starts) {
      const Resolution place = Resolver().resolve(start.directory, key.literal);
      addresses.push_back(place.path);
      links.insert(links.end(), place.links.begin(), place.links.end());
    }
  }
  return addresses;
}

// Else another socket could be moved or linked to an allowed name.
void pin_sockets(Policy& policy) {
  for (const std::string& address : policy.network.allow_sockets) {
    if (address.starts_with('@')) continue;
    policy.files.rules.push_back({.path = address, .effect = Effect::pin, .origin = "an allowed socket"});
  }
}

// Whoever names read-only or strict means just that.
bool takes_saved_grants(const PolicyRequest& request, const ProfileChain& chain) {
  const bool is_named_built_in = !request.profile.empty() && chain.files.empty();
  return request.heeds_project && (!is_named_built_in || contains(chain.built_ins, "workspace-write"));
}

PolicySource read_source(PolicyRequest request, const Places& places, const Policy* outer,
                         const std::function<void(const std::string&)>& notice) {
  PolicySource source{.workspace = find_workspace(request.workspace, places), .ceilings = load_ceilings(request)};
  Profiles profiles = choose_profiles(request, source.workspace, places, outer, notice);
  source.takes_saved_grants = takes_saved_grants(request, profiles.chain);
  source.flags = std::move(request.flags);
  source.more_features = std::move(request.more_features);
  source.mechanisms = request.mechanisms;
  source.heeds_project = request.heeds_project;
  source.chain = std::move(profiles.chain);
  source.restrictions = std::move(profiles.restrictions);
  source.chain_is_projects = profiles.is_projects;
  return source;
}

Grants find_saved_grants(PolicySource& source, const Places& places, const Policy* outer) {
  if (!source.takes_saved_grants) return {};
  const std::string file = saved_grants_file(source.workspace.path, places);
  if (outer != nullptr && !open_at(AT_FDCWD, file, O_RDONLY | O_NONBLOCK)) return {};  // the outer one may hide it
  Grants saved = read_saved_grants(source.workspace.path, places);
  if (!saved.empty()) source.chain.files.push_back(file);
  return saved;
}

// Each in its layer, around the flags.
void merge_flags_and_grants(PolicySource& source) {
  const auto merge_grants = [&, saved = source.layer_of(UserGrant::Source::saved),
                             live = source.layer_of(UserGrant::Source::live)](UserGrant::Source from) {
    for (const UserGrant& grant : source.grants) {
      if (grant.source == from)
        merge_grant(source.chain.merged, grant, from == UserGrant::Source::saved ? saved : live);
    }
  };
  source.chain.layers = source.layer_of(UserGrant::Source::saved) + 1;
  merge_grants(UserGrant::Source::saved);
  merge_layer(source.chain.merged, std::move(source.flags), source.chain.layers);
  merge_grants(UserGrant::Source::live);
}

}  // namespace

int PolicySource::layer_of(UserGrant::Source from) const {
  int profiles = chain.layers;
  for (const Restrictions& project : restrictions) profiles = std::max(profiles, project.layers);
  return profiles + (from == UserGrant::Source::saved ? 1 : 3);
}

Environment PolicySource::variables() const {
  Environment all;
  for (const std::string& assignment : environment) {
    const size_t equals = assignment.find('=');
    all.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  return all;
}

void refuse_writable_links(const Strings& links, const Policy& policy, const std::string& destination) {
  if (links.empty() || policy.files.unrestricted) return;
  const FileTree tree(policy.files);
  for (const std::string& link : links) {
    const Effect access = tree.match(parent_path(link), PathDisk(policy.places.state)).effect();
    if (access != Effect::write && !is_tainted(parent_path(link), policy.places)) continue;
    throw Failure("the link " + link + ", on the way to " += destination + ", lies in a writable tree",
                  "a sandboxed command could have made that link; if you trust it, name its target instead");
  }
}

Strings profile_folders(const Places& places, std::string_view machine_folder) {
  Strings folders;
  if (!places.config.empty()) folders.push_back(child_path(places.config, "profiles"));
  folders.push_back(child_path(machine_folder, "profiles"));
  return folders;
}

Policy assemble_policy(PolicyRequest request, const Environment& environment, const Policy* outer,
                       const std::function<void(const std::string&)>& notice, PolicySource* kept) {
  const Places places = outer != nullptr ? outer->places : find_places(environment);
  const BuildContext context{places, environment, outer, request.agent};
  PolicySource source = read_source(std::move(request), places, outer, notice);
  if (context.agent != nullptr) add_agent_settings(*context.agent, environment, places, source.chain.merged);
  const Grants saved = find_saved_grants(source, places, outer);
  BuiltPolicy built;
  if (saved.empty()) {
    built.policy = build_policy(source, context, built.notices);
  } else {
    built = build_with_grants(source, saved, context);
  }
  std::ranges::for_each(built.notices, notice);
  if (kept != nullptr) {
    *kept = std::move(source);
    kept->environment = assignments(environment);
    // An --unprotect that was right at the start is no mistake once its protection has gone.
    for (PathRequest& lift : kept->flags.files.lifted) lift.source = RuleSource::profile;
    kept->grants = std::move(built.grants);
    kept->left_out = std::move(built.refused);
  }
  return std::move(built.policy);
}

Policy build_policy(PolicySource source, const BuildContext& context, Strings& all_notices) {
  const Environment& environment = context.environment;
  const Policy* const outer = context.outer;
  const auto notice = [&](const std::string& text) { all_notices.push_back(text); };
  Policy policy{.places = context.places, .mechanisms = source.mechanisms};
  const Workspace& workspace = source.workspace;
  policy.places.start = workspace.start;
  policy.places.is_project = workspace.is_project;
  policy.files.workspace = workspace.path;

  const std::vector<Ceiling>& ceilings = source.ceilings;
  ProfileChain& chain = source.chain;
  Layer& settings = chain.merged;
  policy.profile = chain.name;
  policy.unconfined = is_unconfined(settings);
  if (policy.unconfined) {
    refuse_restrictions_when_unconfined(source.flags,
                                        policy.mechanisms.trace || policy.mechanisms.backend != Backend::automatic);
  }
  offer_proxy_for_questions(settings, source.flags);  // before a project has its say
  for (const Restrictions& project : source.restrictions) {
    tighten(settings, project, source.flags, environment);
    chain.files.insert(chain.files.end(), project.files.begin(), project.files.end());
  }
  spread_over_workspace(source.flags.files.paths, workspace.path);
  const bool vouches_for_remotes = source.flags.git.fetch.has_value();
  merge_flags_and_grants(source);
  Settings<Feature>& features =
      settings.process.features ? *settings.process.features : settings.process.features.emplace();
  features.insert(features.end(), source.more_features.begin(), source.more_features.end());
  std::ranges::for_each(settings.agent.domains, check_domain_setting);
  check_network_settings(settings.network);
  refuse_setting_a_secret(settings);
  for (const Ceiling& ceiling : ceilings) hold_settings_to(ceiling, settings, policy.mechanisms);

  policy.network = network_policy(settings.network);
  Strings socket_links;
  policy.network.allow_sockets = socket_addresses(settings.network.allow_sockets, policy, environment, socket_links);
  policy.environment = {value_or(settings.environment.inherit, Inherit::safe), values_of(settings.environment.pass),
                        values_of(settings.environment.remove), values_of(settings.environment.set)};
  policy.process = process_policy(settings.process);
  policy.undo = undo_policy(settings.undo, workspace.path);
  if (policy.undo.is_demanded && policy.unconfined) {
    throw Failure("[undo] cannot be enabled under danger-full-access, which sees no change");
  }
  policy.approval.ask = value_or(settings.approval.ask, policy.approval.ask);
  policy.approval.timeout_ms = value_or(settings.approval.timeout_ms, policy.approval.timeout_ms);
  policy.approval.command = approver_command(settings.approval.command, policy);
  policy.commands = settings.commands;

  Strings files_in_use = approver_files(policy.approval.command, workspace.path);
  files_in_use.insert(files_in_use.end(), chain.files.begin(), chain.files.end());
  for (const Ceiling& ceiling : ceilings) {
    add_limits(ceiling, policy);
    files_in_use.push_back(ceiling.file);
  }
  if (outer != nullptr) {
    policy.tools.users = outer->tools.users;  // their files may be out of reach in here
  } else if (!policy.unconfined) {
    policy.tools.users = load_user_tools(policy.places, files_in_use);
  }
  const Strings notices = settle_files(chain, source.restrictions, ceilings, files_in_use, environment, outer, policy);
  if (source.heeds_project) std::ranges::for_each(notices, notice);
  if (!policy.unconfined) settle_registries(settings.network.allow_domains, ceilings, environment, outer, policy);
  refuse_writable_links(socket_links, policy, "an allowed socket");
  pin_sockets(policy);
  policy.git = git_access(settings.git, vouches_for_remotes, policy);
  for (const Ceiling& ceiling : ceilings) {
    if (ceiling.git_push) limit_pushes(*ceiling.git_push, policy.git);
  }
  if (context.agent != nullptr) settle_agent(settings.agent, ceilings, environment, *context.agent, policy);
  if (outer == nullptr && source.heeds_project) {
    if (const std::string tracked = tracked_files_notice(policy, chain.built_in_layers); !tracked.empty())
      notice(tracked);
  }
  return policy;
}

}  // namespace sbx
