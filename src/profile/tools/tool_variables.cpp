#include "profile/tools/tool_variables.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/tools/registries.h"
#include "profile/tools/tools.h"
#include "rules/domains.h"
#include "rules/file_tree.h"

namespace sbx {
namespace {

using Test = Tool::Condition::Test;
using Action = Tool::Variable::Action;

// The places and conditions of one tool's file, as the command will find them.
class Circumstances {
 public:
  Circumstances(const Tool& tool, const Policy& policy, const Environment& outside, const Environment& inherited)
      : tool_(tool), policy_(policy), outside_(outside), inherited_(inherited) {}

  // The text with its places filled in. Nothing if one has no path here, or a path with one of the `unsafe` characters.
  [[nodiscard]] std::optional<std::string> filled(std::string text, std::string_view unsafe = {}) const {
    return filled(std::move(text), unsafe, View::users);
  }

  [[nodiscard]] bool hold(const std::vector<Tool::Condition>& conditions, std::string_view unsafe = {}) const {
    return std::ranges::all_of(conditions, [&](const Tool::Condition& condition) {
      const View view = condition.test == Test::hidden ? View::commands : View::users;
      const std::optional<std::string> subject = filled(condition.subject, unsafe, view);
      return (subject && is_true(condition.test, *subject)) != condition.is_negated;
    });
  }

  // From a file of NAME=VALUE lines, in the form in which the command gets it.
  [[nodiscard]] std::string stored_value(const Tool::Variable& variable) const {
    const std::string path = real(filled(variable.stored_in).value_or(""));
    if (path.empty()) return {};
    std::string text = effect_at(path) == Effect::none ? "" : read_file(AT_FDCWD, path, 1 << 16).value_or("");
    if (const StandIn* stand_in = stand_in_at(path)) text = stand_in->text;
    for (const SettingsCopy& copy : policy_.tools.copies) {
      if (contains(copy.originals, path)) text = copy.text;
    }
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with(variable.name + '=')) return std::string(line.substr(variable.name.size() + 1));
    }
    return {};
  }

 private:
  // Where the user keeps a thing, or where the command's own variables lead. What is hidden matters only in the latter.
  enum class View : uint8_t { users, commands };

  [[nodiscard]] std::string path_of(const Tool::Place& place, View view) const {
    for (const std::string& key : place.paths) {
      std::vector<ToolPath> paths = view == View::users
                                        ? tool_paths(tool_, key, outside_, policy_.places)
                                        : tool_paths(tool_, key, inherited_, {.home = policy_.places.home});
      if (!paths.empty()) return std::move(paths.front().path);
    }
    return {};
  }

  [[nodiscard]] std::optional<std::string> filled(std::string text, std::string_view unsafe, View view) const {
    for (size_t start = text.find('{'); start != std::string::npos; start = text.find('{', start + 1)) {
      const size_t end = text.find('}', start);
      if (end == std::string::npos) break;
      const std::string name = text.substr(start + 1, end - start - 1);
      const auto place = std::ranges::find(tool_.places, name, &Tool::Place::name);
      if (place == tool_.places.end() && name != "cache") continue;
      const std::string path = name == "cache" ? tool_cache(policy_) : path_of(*place, view);
      if (path.empty() || path.find_first_of(unsafe) != std::string::npos) return std::nullopt;
      text.replace(start, end - start + 1, path);
      start += path.size() - 1;
    }
    return text;
  }

  [[nodiscard]] bool is_true(Test test, const std::string& subject) const {
    const NetworkPolicy& network = policy_.network;
    switch (test) {
      case Test::readable:
      case Test::hidden: {
        const std::string path = real(subject);
        if (path.empty()) return false;
        return (effect_at(path) == Effect::none && stand_in_at(path) == nullptr) == (test == Test::hidden);
      }
      case Test::has: return static_cast<bool>(stat_at(AT_FDCWD, child_path(policy_.files.workspace, subject)));
      case Test::reaches:
        return reaches_network(network) && decide_host(network, {subject, 443}).listing == Listing::allowed;
      case Test::set: return inherited_.contains(subject);
      case Test::online: return reaches_network(network);
      // In another user's workspace, root keeps the capability to give files away.
      case Test::root: return ::geteuid() == 0 && stat_at(AT_FDCWD, policy_.files.workspace).value_or({}).st_uid == 0;
      case Test::commit: return policy_.files.git == GitMode::commit;
      case Test::template_hooks: break;
    }
    return policy_.files.template_has_hooks;
  }

  // Empty if nothing is there, which is the usual case and takes one call.
  static std::string real(const std::string& path) {
    if (::access(path.c_str(), F_OK) != 0) return {};
    std::array<char, PATH_MAX> buffer{};
    return ::realpath(path.c_str(), buffer.data()) == nullptr ? "" : buffer.data();
  }

  [[nodiscard]] const StandIn* stand_in_at(const std::string& path) const {
    const auto found = std::ranges::find(policy_.files.stand_ins, path, &StandIn::path);
    return found == policy_.files.stand_ins.end() ? nullptr : &*found;
  }

  // Indexing only the rules above the path is much cheaper, and no other can matter.
  [[nodiscard]] Effect effect_at(const std::string& path) const {
    FilePolicy above;
    std::ranges::copy_if(policy_.files.rules, std::back_inserter(above.rules),
                         [&](const FileRule& rule) { return is_within(path, rule.path); });
    return FileTree(above).match(path, PathDisk(policy_.places.state)).effect();
  }

  const Tool& tool_;
  const Policy& policy_;
  const Environment& outside_;
  const Environment& inherited_;
};

std::string current_value(const std::string& name, const Environment& inherited, const Environment& variables) {
  return value_of(variables.contains(name) ? variables : inherited, name);
}

void add_git_config(const std::string& key, std::string value, const Environment& inherited, Environment& variables) {
  const std::string given = current_value("GIT_CONFIG_COUNT", inherited, variables);
  const std::optional<int> count = given.empty() ? 0 : parse_number<int>(given);
  if (!count || *count == INT_MAX) return;  // git refuses to start
  variables["GIT_CONFIG_KEY_" + std::to_string(*count)] = key;
  variables["GIT_CONFIG_VALUE_" + std::to_string(*count)] = std::move(value);
  variables["GIT_CONFIG_COUNT"] = std::to_string(*count + 1);
}

// A nested run finds its own additions there already, and must not repeat them.
void apply(const Tool::Variable& variable, const Circumstances& here, const Environment& inherited,
           Environment& variables) {
  if (!here.hold(variable.when, variable.unsafe)) return;
  std::optional<std::string> value = here.filled(variable.value, variable.unsafe);
  if (!value) return;
  std::string now = current_value(variable.name, inherited, variables);
  switch (variable.action) {
    case Action::set: now = std::move(*value); break;
    case Action::append:
      if (now.find(*value) == std::string::npos) now += now.empty() ? *value : ' ' + *value;
      break;
    case Action::prepend:
      if (now.empty()) now = here.stored_value(variable);
      if (now.empty()) now = variable.otherwise;
      if (!now.starts_with(*value)) now.insert(0, now.empty() ? *value : *value + ',');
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

bool reaches_network(const NetworkPolicy& network) {
  return network.enabled || !network.allow_domains.empty() || !network.secrets.empty();
}

Environment tool_variables(const Policy& policy, const Environment& outside, const Environment& inherited) {
  Environment variables = registry_variables(policy, outside);
  const auto is_about_root = [](const Tool::Condition& condition) { return condition.test == Test::root; };
  for (const Tool* tool : known_tools(policy.tools)) {
    const Circumstances here(*tool, policy, outside, inherited);
    for (const Tool::Variable& variable : tool->variables) {
      // With no file rules, all that a tool has lost is root's capabilities.
      if (policy.files.unrestricted && std::ranges::none_of(variable.when, is_about_root)) continue;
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

std::string link_source(const Tool& tool, const Tool::Link& link, const Policy& policy, const Environment& outside) {
  const Circumstances here(tool, policy, outside, outside);
  return here.hold(link.when) ? here.filled(link.from).value_or("") : "";
}

}  // namespace sbx
