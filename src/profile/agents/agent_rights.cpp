#include "profile/agents/agent_rights.h"

#include <algorithm>

#include "base/path.h"
#include "profile/agents/agent_paths.h"
#include "profile/environment_filter.h"
#include "profile/files/path_key.h"
#include "profile/network_settings.h"
#include "rules/changeable.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

Strings installation_of(const Agent& agent) {
  Strings paths;
  for (const std::string& path : agent.paths(agent.file.installation)) {
    if (const Resolution place = Resolver().resolve(path); place.exists()) paths.push_back(place.path);
  }
  paths.push_back(agent.places.at("${package}"));
  return paths;
}

void add_agent_paths(const Agent& agent, Layer::AgentRights& rights) {
  const AgentFile& file = agent.file;
  const auto add_read = [&](const std::string& path) {
    PathRequest request = agent.request("/", Effect::read);
    request.base = path;
    if (agent.origin.empty()) request.origin = "the agent's program";
    rights.read.push_back({request, request.origin, true});
  };
  std::ranges::for_each(agent.paths(file.read), add_read);
  for (const AgentFile::Links& links : file.links) std::ranges::for_each(agent.paths(links.targets), add_read);
  for (const std::string& key : file.write) rights.write.push_back(agent.request(key, Effect::write));
  for (const std::string& key : file.login) rights.login.push_back(agent.request(key, Effect::write));

  rights.commands_read = agent.paths(file.commands_read);
  // An agent's helpers, such as ripgrep, are often its own program under another name.
  for (const std::string& path : installation_of(agent)) {
    add_read(path);
    rights.commands_read.push_back(path);
  }
}

// `$NAME` stands for the host of the URL in that variable. Empty if there is none.
std::string domain_named(const std::string& item, const Environment& environment) {
  if (!item.starts_with('$')) return item;
  const std::string url = value_of(environment, item.substr(1));
  if (!url.starts_with("https://") && !url.starts_with("http://")) return {};
  const std::optional<Destination> host = upstream_of({.upstream = url});
  return host ? host->text() : "";
}

// PATH often has a folder of the project's, such as .venv/bin, and what is found there would get the login.
void refuse_planted_program(const Agent& agent, const Policy& policy) {
  if (!agent.is_from_path) return;
  const bool is_in_project = policy.places.is_project && is_within(agent.command, policy.files.workspace) &&
                             !is_within(policy.places.home, policy.files.workspace);
  if (!is_in_project && !sandbox_can_change(agent.command, policy, FileTree(policy.files))) return;
  throw Failure("PATH leads to " + shell_quote(agent.command) + ", which a sandbox could have put there",
                "if you trust it, give sbx agent that path in place of the name");
}

}  // namespace

void add_agent_settings(const Agent& agent, const Environment& environment, const Places& places, Layer& settings) {
  Layer::AgentRights& rights = settings.agent;
  if (agent.origin.empty() && !rights.is_described) {
    throw Failure("there is no agent named " + shell_quote(agent.name), how_to_describe(agent.name, places));
  }
  add_agent_paths(agent, rights);
  for (const std::string& item : agent.file.domains) {
    const std::string domain = domain_named(item, environment);
    if (!domain.empty()) rights.domains.push_back({domain, agent.origin, agent.is_built_in});
  }
  for (const std::string& name : agent.file.variables) {
    rights.variables.push_back({name, agent.origin, agent.is_built_in});
  }

  for (PathRequest login : rights.login) {
    login.effect = Effect::none;
    login.kind = PathKind::credential;
    login.layer = 1;
    // What a wildcard adds are drafts and backups. Any other pattern sends every read to the supervisor.
    if (login.key.ends_with('*')) {
      settings.files.paths.emplace_back(login).source = RuleSource::login_copies;
      login.key.erase(login.key.find_last_not_of('*') + 1);
    }
    settings.files.paths.push_back(std::move(login));
  }
}

void settle_agent(const Layer::AgentRights& rights, const std::vector<Ceiling>& ceilings,
                  const Environment& environment, Agent& agent, Policy& policy) {
  if (policy.files.unrestricted || !policy.mechanisms.supervisor) {
    throw Failure("an agent's login cannot be kept from its commands under " +
                      (policy.mechanisms.supervisor ? policy.profile : "--no-supervisor"),
                  "to confine only its shells, use sbx-shell launch");
  }
  refuse_planted_program(agent, policy);
  agent.needed_folders = agent.own_paths = agent.logins = Strings();  // saved grants can take several builds
  for (const std::string& key : agent.file.probes) {
    const std::string probe = agent.path(key);
    policy.files.harmless_probes.push_back(Resolver().resolve(probe).path);
  }
  for (const std::string& key : agent.file.read) {
    if (key.ends_with('/')) agent.needed_folders.push_back(agent.path(key));
  }
  AgentPolicy own{.name = agent.name,
                  .variables = values_of(rights.variables),
                  .installation = installation_of(agent),
                  .interpreter_options = agent.file.interpreter_options,
                  .launcher_options = agent.file.launcher_options};
  // Else a command could change what the agent then starts with the agent's rights.
  for (const std::string& path : own.installation) {
    policy.files.rules.push_back({.path = path, .effect = Effect::protect, .origin = "the agent's program"});
  }
  own.files = settle_agent_paths(rights, ceilings, environment, agent, policy);

  const Strings masked = masked_names(policy.network);  // the proxy swaps those, for the agent too
  std::erase_if(own.variables, [&](const std::string& name) { return contains(masked, name); });
  policy.agent = std::move(own);
  if (policy.network.enabled) return;
  policy.network.agent_domains = values_of(rights.domains);
  policy.network.proxy = policy.network.proxy || !rights.domains.empty();
}

}  // namespace sbx
