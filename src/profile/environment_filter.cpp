#include "profile/environment_filter.h"

#include <algorithm>

#include "profile/git_variables.h"
#include "profile/language/values.h"
#include "profile/secrets/secret_names.h"
#include "profile/secrets/secret_shapes.h"
#include "profile/tools/tool_variables.h"

namespace sbx {
namespace {

// Lists are words with spaces between, which costs no relocation at start-up.
constexpr std::string_view core_names =
    "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TERM COLORTERM NO_COLOR TZ TMPDIR PWD";

// Each makes the next program run code of its choosing.
constexpr std::string_view injecting_names = "LD_PRELOAD LD_AUDIT BASH_ENV ENV";

// Sockets of programs that act for the user.
constexpr std::string_view agent_names =
    "SSH_AUTH_SOCK SSH_AGENT_PID GPG_AGENT_INFO GNOME_KEYRING_* DBUS_SESSION_BUS_ADDRESS KRB5CCNAME XAUTHORITY "
    "VSCODE_IPC_HOOK* VSCODE_GIT_IPC_HANDLE";

constexpr std::string_view git_config_prefix = "GIT_CONFIG_";

template <class Patterns>
bool matches_any(const Patterns& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches_wildcard(pattern, name); });
}

// Git writes 'key'='value' or 'key=value' for each -c, with blanks between.
bool has_secret_git_parameter(std::string_view parameters) {
  while (!parameters.empty()) {
    std::string setting(parameters.substr(0, parameters.find("' '")));
    parameters.remove_prefix(std::min(setting.size() + 2, parameters.size()));
    std::erase(setting, '\'');
    const std::string key = setting.substr(0, setting.find('='));
    const std::string value = setting.substr(std::min(key.size() + 1, setting.size()));
    if (holds_secret(key) || holds_secret(value) || is_secret_git_key(key, value)) return true;
  }
  return false;
}

class Classifier {
 public:
  [[nodiscard]] bool is_core(std::string_view name) const { return matches_any(core_, name); }
  [[nodiscard]] bool injects(std::string_view name) const { return contains(injecting_, name); }

  [[nodiscard]] bool is_secret(std::string_view name, std::string_view value) const {
    if (name == "GIT_CONFIG_PARAMETERS") return has_secret_git_parameter(value);
    if (holds_secret(value)) return true;
    // This has the name of a setting as its value.
    if (name.starts_with("GIT_CONFIG_KEY_")) return is_secret_git_key(value);
    return matches_any(agents_, name) || is_secret_by_name(name, value);
  }

 private:
  std::vector<std::string_view> core_ = core_variables();
  std::vector<std::string_view> injecting_ = split(injecting_names, ' ');
  std::vector<std::string_view> agents_ = split(agent_names, ' ');
};

// A name in full outranks a pattern, and between equals `remove` wins.
bool is_inherited(const EnvironmentPolicy& policy, const Classifier& classifier, const std::string& name,
                  const std::string& value) {
  if (contains(policy.remove, name)) return false;
  if (contains(policy.pass, name)) return true;
  if (matches_any(policy.remove, name) || classifier.injects(name)) return false;
  if (matches_any(policy.pass, name)) return true;
  switch (policy.inherit) {
    case Inherit::core: return classifier.is_core(name);
    case Inherit::safe: return !classifier.is_secret(name, value);
    case Inherit::all: break;
  }
  return true;
}

}  // namespace

Strings masked_names(const NetworkPolicy& network) {
  Strings names;
  for (const Secret& secret : network.secrets) names.push_back(secret.variable);
  for (const Route& route : network.routes) {
    for (std::string& name : referenced_variables(route.value).value_or(Strings{})) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string_view> core_variables() { return split(core_names, ' '); }

bool looks_secret(std::string_view name, std::string_view value) {
  static const Classifier classifier;  // the log asks about every word that a sandbox sends
  return classifier.is_secret(name, value);
}

Strings dropped_variables(const Policy& policy, const Environment& outside) {
  const Classifier classifier;
  const Strings masked = masked_names(policy.network);
  // A masked secret may have a copy under a harmless name. A short one would be found by chance.
  Strings masked_values;
  for (const std::string& name : masked) {
    if (std::string value = value_of(outside, name); value.size() >= 8) masked_values.push_back(std::move(value));
  }
  Strings dropped;
  for (const auto& variable : outside) {
    const auto is_in_value = [&](const std::string& secret) {
      return variable.second.find(secret) != std::string::npos;
    };
    if (contains(masked, variable.first) || std::ranges::any_of(masked_values, is_in_value) ||
        !is_inherited(policy.environment, classifier, variable.first, variable.second)) {
      dropped.push_back(variable.first);
    }
  }
  // Git refuses to start if its count of settings is left without one of them.
  const auto is_git_config = [](const std::string& name) { return name.starts_with(git_config_prefix); };
  if (std::erase_if(dropped, is_git_config) > 0) {
    for (const auto& [name, value] : outside) {
      if (is_git_config(name)) dropped.push_back(name);
    }
    std::ranges::sort(dropped);
  }
  return dropped;
}

Environment command_environment(const Policy& policy, const Environment& outside) {
  Environment inside = outside;
  for (const std::string& name : dropped_variables(policy, outside)) inside.erase(name);
  if (!policy.unconfined) {
    for (auto& [name, value] : tool_variables(policy, outside, inside)) {
      const bool users_own = contains(policy.environment.pass, name) && inside.contains(name);
      if (!users_own && !contains(policy.environment.remove, name)) inside[name] = std::move(value);
    }
    route_git_to_broker(policy, inside);
    if (policy.places.tmpdir_is_private) inside["TMPDIR"] = policy.places.private_tmp;
  }
  for (const Assignment& assignment : policy.environment.set)
    inside[assignment.name] = assigned_value(policy, assignment);
  inside.erase("SBX_NETWORK_DISABLED");
  if (!reaches_network(policy.network)) inside.emplace("SBX_NETWORK_DISABLED", "1");
  return inside;
}

}  // namespace sbx
