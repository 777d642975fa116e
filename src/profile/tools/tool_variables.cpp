#include "profile/tools/tool_variables.h"

#include <algorithm>
#include <climits>

#include "base/failure.h"
#include "base/path.h"
#include "profile/tools/circumstances.h"
#include "profile/tools/registries.h"
#include "profile/tools/tools.h"

namespace sbx {
namespace {

using Test = Tool::Condition::Test;
using Action = Tool::Variable::Action;

// From a file of NAME=VALUE lines.
std::string stored_value(const Tool::Variable& variable, const Circumstances& here) {
  const std::string text = here.content_of(here.filled(variable.stored_in).value_or("")).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(variable.name + '=')) return std::string(line.substr(variable.name.size() + 1));
  }
  return {};
}

std::string current_value(const std::string& name, const Environment& inherited, const Environment& variables) {
  return value_of(variables.contains(name) ? variables : inherited, name);
}

// A nested run finds its own additions there already, and must not repeat them.
void apply(const Tool::Variable& variable, const Circumstances& here, const Environment& inherited,
           Environment& variables) {
  if (!here.hold(variable.when, variable.unsafe)) return;
  std::optional<std::string> value = here.filled(variable.value, variable.unsafe);
  if (!value) return;
  std::string now = current_value(variable.name, inherited, variables);
  const std::string& separator = variable.separator;
  const auto lacks_it = [&] {
    return (separator + now + separator).find(separator + *value + separator) == std::string::npos;
  };
  switch (variable.action) {
    case Action::set: now = std::move(*value); break;
    case Action::append:
      if (lacks_it()) now += now.empty() ? *value : separator + *value;
      break;
    case Action::prepend:
      if (now.empty()) now = stored_value(variable, here);
      if (now.empty()) now = variable.otherwise;
      if (!(now + separator).starts_with(*value + separator)) now.insert(0, now.empty() ? *value : *value + separator);
      break;
    case Action::git_config: add_git_config(variable.name, std::move(*value), inherited, variables); return;
  }
  variables[variable.name] = std::move(now);
}

// Under a launch, a shell may have been given other settings than those that were copied.
void point_at_copy(const SettingsCopy& copy, const Environment& inherited, Environment& variables) {
  Strings names{copy.variable};
  for (const auto& [name, value] : inherited) {
    // npm takes its variables in either case.
    if (name.size() != copy.variable.size() || lowercase(name) != lowercase(copy.variable) || value.empty()) continue;
    if (value != copy.replaces) return;
    names.push_back(name);
  }
  for (const std::string& name : names) variables[name] = copy.path;
}

}  // namespace

void add_git_config(const std::string& key, std::string value, const Environment& inherited, Environment& variables) {
  const std::string given = current_value("GIT_CONFIG_COUNT", inherited, variables);
  const std::optional<int> count = given.empty() ? 0 : parse_number<int>(given);
  if (!count || *count == INT_MAX) return;  // git refuses to start
  variables["GIT_CONFIG_KEY_" + std::to_string(*count)] = key;
  variables["GIT_CONFIG_VALUE_" + std::to_string(*count)] = std::move(value);
  variables["GIT_CONFIG_COUNT"] = std::to_string(*count + 1);
}

bool reaches_network(const NetworkPolicy& network) {
  return network.enabled || !network.allow_domains.empty() || !network.secrets.empty();
}

Environment tool_variables(const Policy& policy, const Environment& outside, const Environment& inherited) {
  Environment variables = registry_variables(policy, outside);
  const auto needs_no_file_rules = [](const Tool::Condition& condition) {
    return condition.test == Test::root || condition.test == Test::proxy;
  };
  for (const Tool* tool : known_tools(policy.tools)) {
    const Circumstances here(*tool, policy, outside, inherited);
    for (const Tool::Variable& variable : tool->variables) {
      // With no file rules, all that a tool has lost is root's capabilities and the direct way to the network.
      if (policy.files.unrestricted && std::ranges::none_of(variable.when, needs_no_file_rules)) continue;
      apply(variable, here, inherited, variables);
    }
  }
  for (const SettingsCopy& copy : policy.tools.copies) {
    if (!copy.variable.empty()) point_at_copy(copy, inherited, variables);
  }
  return variables;
}

std::string assigned_value(const Policy& policy, const Assignment& assignment) {
  if (!assignment.value.starts_with(cache_prefix)) return assignment.value;
  const std::string& cache = tool_cache(policy);
  const std::string folder = assignment.value.substr(cache_prefix.size());
  if (cache.empty() || contains(split(folder, '/'), "..")) {
    throw Failure("cannot set " + assignment.name + " to " + assignment.value + ": the policy has no such folder");
  }
  return child_path(cache, folder);
}

}  // namespace sbx
