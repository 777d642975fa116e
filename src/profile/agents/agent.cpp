#include "profile/agents/agent.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "profile/built_in_profiles.h"
#include "profile/language/node.h"
#include "profile/places.h"
#include "profile/tools/tools.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

std::string from_here(std::string_view path) {
  std::string absolute = path.starts_with('/') ? "/" : real_path(".", "the current directory");
  for (const std::string_view name : split(path, '/')) {
    if (name != ".") absolute = child_path(absolute, name);
  }
  return absolute;
}

std::string find_program(const std::string& word, const Environment& environment) {
  const auto runs = [](const std::string& path) {
    return S_ISREG(Resolver().resolve(path).type) && ::access(path.c_str(), X_OK) == 0;
  };
  if (contains(word, '/')) return runs(from_here(word)) ? from_here(word) : "";
  const std::string folders = value_of(environment, "PATH");
  for (const std::string_view folder : split(folders, ':')) {
    if (std::string path = child_path(from_here(folder), word); runs(path)) return path;
  }
  return {};
}

// The npm package that holds the program, or else the program.
std::string package_of(const std::string& program) {
  constexpr std::string_view packages = "/node_modules/";
  const size_t at = program.rfind(packages);
  if (at == std::string::npos) return program;
  size_t start = at + packages.size();
  if (program[start] == '@' && program.find('/', start) != std::string::npos) start = program.find('/', start) + 1;
  return program.substr(0, program.find('/', start));
}

std::string users_file(const std::string& name, const Places& places) {
  return child_path(child_path(places.config, "agents"), name + ".toml");
}

void read_description(Agent& agent, const Places& places) {
  if (!places.config.empty() && !stat_at(AT_FDCWD, users_file(agent.name, places)).failed_with(ENOENT)) {
    agent.origin = users_file(agent.name, places);
    agent.file = read_agent_file(read_document(agent.origin), agent.origin);
    return;
  }
  const auto agents = built_in_agents();
  const auto found = std::ranges::find(agents, agent.name, &BuiltInAgent::name);
  if (found == agents.end()) return;
  agent.origin = "the agent " + agent.name;
  agent.is_built_in = true;
  agent.file = read_agent_file(found->text, agent.origin);
}

std::string choose_place(const Agent& agent, const AgentFile::Place& place, const Environment& environment) {
  for (const std::string& choice : place.choices) {
    if (!choice.starts_with('$') || choice.starts_with("${")) return agent.path(choice);
    const size_t slash = std::min(choice.find('/'), choice.size());
    const std::string value = value_of(environment, choice.substr(1, slash - 1));
    if (!value.empty()) return from_here(value + choice.substr(slash));
  }
  throw Failure(agent.origin + ": no choice of the place " + place.name + " is set");
}

}  // namespace

// The key starts from the place, so that a `*` in the place's own path is an ordinary character.
PathRequest Agent::request(const std::string& key, Effect effect) const {
  const size_t slash = std::min(key.find('/'), key.size());
  return {.key = '.' + key.substr(slash),
          .base = slash == 0 ? "/" : places.at(key.substr(0, slash)),
          .effect = effect,
          .origin = is_built_in ? origin : std::string(base_name(origin)),
          .source = RuleSource::profile};
}

std::string Agent::path(const std::string& key) const {
  const PathRequest parts = request(key, Effect::read);
  return from_here(child_path(parts.base, parts.key));
}

Strings Agent::paths(const Strings& keys) const {
  Strings all;
  for (const std::string& key : keys) {
    const PathRequest parts = request(key, Effect::read);
    for (const std::string& found : matching_paths(parts.base, parts.key)) all.push_back(from_here(found));
  }
  return all;
}

Strings built_in_agent_names() {
  Strings names;
  for (const BuiltInAgent& agent : built_in_agents()) names.emplace_back(agent.name);
  return names;
}

std::string agents_folder(const Places& places) {
  if (places.home.empty() || places.settings.empty()) throw Failure("an agent needs a home directory", "set HOME");
  return Resolver().resolve(parent_path(places.settings), "agents").path;
}

Agent find_agent(const std::string& word, const std::string& folder, const Environment& environment,
                 const Places& places) {
  Agent agent{.name = std::string(base_name(word)),
              .command = find_program(word, environment),
              .is_from_path = !contains(word, '/')};
  read_description(agent, places);
  if (agent.command.empty()) return agent;
  const std::string program = Resolver().resolve(agent.command).path;
  agent.places = {{"~", places.home},
                  {"${program}", program},
                  {"${package}", package_of(program)},
                  {"${run}", child_path(folder, "run")},
                  {"${private}", child_path(folder, "private")}};
  for (const AgentFile::Place& place : agent.file.places) {
    agent.places.emplace("${" + place.name + '}', choose_place(agent, place, environment));
  }
  return agent;
}

std::string how_to_describe(const std::string& name, const Places& places) {
  return "sbx knows " + join(built_in_agent_names(), ", ") + "\nto describe another, write " +
         printable(users_file(name, places)) +
         " or an [agent] table in a profile\nboth take read, write, login, domains and env; see man sbx-profile";
}

}  // namespace sbx
