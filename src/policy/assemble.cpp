#include "policy/assemble.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "policy/ceiling.h"
#include "policy/file_settings.h"
#include "policy/file_tree.h"
#include "policy/network_settings.h"
#include "policy/path_key.h"
#include "policy/places.h"
#include "policy/profile_chain.h"
#include "policy/resolver.h"
#include "policy/trust.h"

namespace sbx {
namespace {

// Else `git init` in a subfolder would rid the next run that starts there of the project's profile.
void refuse_planted_workspace(const std::string& workspace, const Places& places) {
  if (PathDisk(places.state).ownership(workspace, ".git") != Ownership::own) return;
  const auto is_trusted = [&](const std::string& top) {
    return !check_trust(workspace_profile(top), places.state).files.empty();
  };
  if (is_trusted(workspace)) return;
  for (std::string top = workspace; top != "/";) {
    top = work_tree_top(std::string(parent_path(top)));
    if (top.empty()) return;
    if (!is_trusted(top)) continue;
    throw Failure("a sandboxed command made the repository " + shell_quote(workspace) + ", which would set aside " +
                      shell_quote(workspace_profile(top)),
                  "name the workspace: -C " + shell_quote(top) + " keeps that profile");
  }
}

ProfileChain choose_profile(const PolicyRequest& request, const Workspace& workspace, const Places& places,
                            const Policy* outer, const std::function<void(const std::string&)>& notice) {
  const Strings folders = profile_folders(places, request.machine_folder);
  if (!request.profile.empty()) return load_profile_chain(request.profile, folders, places.home);

  if (const std::string own = workspace_profile(workspace.path); stat_at(AT_FDCWD, own)) {
    // The trust record is out of a sandbox's reach, but the outer run has read it and protects the file.
    if (outer != nullptr && outer->profile == own) return load_profile_chain(own, folders, places.home);
    const Trust trust = check_trust(own, places.state);
    if (!trust.files.empty()) return load_profile_chain(own, folders, places.home, &trust.files);
    notice("ignoring " + own + ": " + trust.doubt + "; read it, then run `sbx trust`");
  }
  if (!find_profile_file("default", folders).empty()) return load_profile_chain("default", folders, places.home);
  return load_profile_chain(workspace.is_project ? "workspace-write" : "read-only", folders, places.home);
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
  if (value_or(flags.files.git, GitMode::write) != GitMode::write) origin = flags.files.git->origin;
  if (value_or(flags.network.loopback, Loopback::host) != Loopback::host) origin = flags.network.loopback->origin;
  if (!flags.network.allow_domains.empty()) origin = flags.network.allow_domains.front().origin;
  if (flags.process.max_processes) origin = flags.process.max_processes->origin;
  if (origin.empty()) return;
  throw Failure(origin + " cannot hold under danger-full-access, which confines nothing",
                "use --profile external --net to restrict only what you name");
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

}  // namespace

void refuse_writable_links(const Strings& links, const Policy& policy, const std::string& destination) {
  if (links.empty() || policy.files.unrestricted) return;
  const FileTree tree(policy.files);
  for (const std::string& link : links) {
    if (tree.standing(parent_path(link), PathDisk(policy.places.state)).effect() != Effect::write) continue;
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
                       const std::function<void(const std::string&)>& notice) {
  Policy policy{.places = outer != nullptr ? outer->places : find_places(environment),
                .mechanisms = request.mechanisms};
  const Workspace workspace = find_workspace(request.workspace, policy.places);
  if (request.workspace.empty() && outer == nullptr) refuse_planted_workspace(workspace.path, policy.places);
  policy.places.start = workspace.start;
  policy.files.workspace = workspace.path;

  const std::vector<Ceiling> ceilings = load_ceilings(request);
  ProfileChain chain = choose_profile(request, workspace, policy.places, outer, notice);
  Layer& settings = chain.merged;
  policy.profile = chain.name;
  policy.unconfined = value_or(settings.confinement, Confinement::full) == Confinement::nothing;
  if (policy.unconfined) {
    refuse_restrictions_when_unconfined(request.flags,
                                        policy.mechanisms.trace || policy.mechanisms.backend != Backend::automatic);
  }
  merge_layer(settings, std::move(request.flags), ++chain.layers);
  Settings<Feature>& features =
      settings.process.features ? *settings.process.features : settings.process.features.emplace();
  features.insert(features.end(), request.more_features.begin(), request.more_features.end());
  check_network_settings(settings.network);
  refuse_setting_a_secret(settings);
  for (const Ceiling& ceiling : ceilings) hold_settings_to(ceiling, settings, policy.mechanisms);

  policy.network = network_policy(settings.network);
  Strings socket_links;
  policy.network.allow_sockets = socket_addresses(settings.network.allow_sockets, policy, environment, socket_links);
  policy.environment = {value_or(settings.environment.inherit, Inherit::safe), values_of(settings.environment.pass),
                        values_of(settings.environment.remove), values_of(settings.environment.set)};
  policy.process = process_policy(settings.process);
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
  settle_files(chain, ceilings, files_in_use, environment, policy);
  refuse_writable_links(socket_links, policy, "an allowed socket");
  pin_sockets(policy);
  return policy;
}

}  // namespace sbx
