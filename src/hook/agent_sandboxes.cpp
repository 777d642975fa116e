#include "hook/agent_sandboxes.h"

#include "base/failure.h"
#include "base/path.h"
#include "profile/json.h"

namespace sbx::shell {
namespace {

// Empty if it is not set. A file that cannot be read is the agent's to complain about.
std::string setting(const std::string& path, const Strings& keys) {
  if (::access(path.c_str(), R_OK) < 0) return {};
  try {
    const std::string text = read_document(path);
    const Node document = path.ends_with(".toml") ? parse_toml(text, path) : parse_json(text, path);
    const Node* node = &document;
    for (const std::string& key : keys) node = node == nullptr ? nullptr : Table(*node).find(key);
    return node == nullptr ? "" : node->text;
  } catch (const Failure&) {
    return {};
  }
}

// The value of the last of these flags, or empty.
std::string flag_value(const Strings& command, std::string_view letter, const std::string& name) {
  std::string value;
  for (size_t index = 1; index < command.size(); ++index) {
    if (command[index - 1] == letter || command[index - 1] == name) value = command[index];
    if (command[index].starts_with(name + '=')) value = command[index].substr(name.size() + 1);
  }
  return value;
}

std::string folder(const Environment& environment, std::string_view variable, const char* usual) {
  return environment.contains(variable) ? value_of(environment, variable) : value_of(environment, "HOME") + '/' + usual;
}

// The value of the last `-c KEY=VALUE`, or empty.
std::string codex_override(const Strings& command, const std::string& key) {
  std::string value;
  for (std::string_view word : command) {
    if (word.starts_with("--config=")) word.remove_prefix(word.find('=') + 1);
    if (word.starts_with(key + '=')) value = word.substr(key.size() + 1);
  }
  std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
  return value;
}

// As in resolve_permission_config_syntax of Codex's source: the highest layer with either key decides, and within one
// layer `default_permissions` does.
std::string codex_remedy(const Strings& command, const Environment& environment, const std::string& workspace) {
  if (contains(command, "--yolo") || contains(command, "--dangerously-bypass-approvals-and-sandbox")) return {};
  const std::string config = folder(environment, "CODEX_HOME", ".codex") + "/config.toml";
  const std::string of_project = workspace + "/.codex/config.toml";
  const std::string remedy = "give it --sandbox danger-full-access";
  for (const std::string& mode :
       {flag_value(command, "-s", "--sandbox"), codex_override(command, "default_permissions"),
        codex_override(command, "sandbox_mode"),
        setting(config, {"profiles", flag_value(command, "-p", "--profile"), "sandbox_mode"})}) {
    if (!mode.empty()) return mode == "danger-full-access" || mode == ":danger-full-access" ? "" : remedy;
  }
  for (const std::string& file : {of_project, config}) {
    for (const auto& [key, off] :
         {std::pair{"default_permissions", ":danger-full-access"}, {"sandbox_mode", "danger-full-access"}}) {
      const std::string mode = setting(file, {key});
      if (!mode.empty()) return mode == off ? "" : remedy + ", or set " + key + " to \"" + off + "\" in " += file;
    }
  }
  return remedy + ", or set sandbox_mode to that in " + config;
}

// The first file that has the setting decides.
std::string remedy_in(const Strings& files, std::initializer_list<Strings> spellings) {
  for (const std::string& file : files) {
    for (const Strings& keys : spellings) {
      const std::string value = setting(file, keys);
      if (!value.empty()) return value == "false" ? "" : "set " + join(keys, ".") + " to false in " + file;
    }
  }
  return {};
}

std::string claude_remedy(const Environment& environment, const std::string& workspace) {
  return remedy_in(
      {"/etc/claude-code/managed-settings.json", workspace + "/.claude/settings.local.json",
       workspace + "/.claude/settings.json", folder(environment, "CLAUDE_CONFIG_DIR", ".claude") + "/settings.json"},
      {Strings{"sandbox", "enabled"}});
}

// As in loadSandboxConfig of Gemini CLI's source, where the setting is a boolean, a program's name or a table.
std::string gemini_remedy(const Strings& command, const Environment& environment, const std::string& workspace) {
  const std::string variable = lowercase(value_of(environment, "GEMINI_SANDBOX"));
  if (!variable.empty()) return variable == "false" || variable == "0" ? "" : "unset GEMINI_SANDBOX";
  if (contains(command, "--no-sandbox") || contains(command, "--sandbox=false")) return {};
  if (contains(command, "-s") || contains(command, "--sandbox") || contains(command, "--sandbox=true"))
    return "leave out --sandbox";
  return remedy_in({workspace + "/.gemini/settings.json", value_of(environment, "HOME") + "/.gemini/settings.json"},
                   {Strings{"tools", "sandbox"}, Strings{"tools", "sandbox", "enabled"}});
}

// Copilot CLI starts /bin/bash by its full path, and by default without BASH_ENV.
std::string copilot_warning(const Strings& command, const Environment& environment) {
  const std::string flag = flag_value(command, "--bash-env", "--bash-env");
  const bool is_off = flag == "off" || contains(command, "--no-bash-env");
  const bool is_on = flag == "on" || contains(command, "--bash-env") ||
                     setting(folder(environment, "COPILOT_HOME", ".copilot") + "/settings.json", {"bashEnv"}) == "true";
  return is_on && !is_off ? ""
                          : "warning: copilot's shells will not be confined: give it --bash-env=on, or use sbx agent";
}

}  // namespace

std::string own_sandbox_warning(const Strings& command, const Environment& environment, const std::string& workspace) {
  const std::string agent(base_name(command.front()));
  if (agent == "copilot") return copilot_warning(command, environment);
  const std::string remedy = agent == "codex"    ? codex_remedy(command, environment, workspace)
                             : agent == "claude" ? claude_remedy(environment, workspace)
                             : agent == "gemini" ? gemini_remedy(command, environment, workspace)
                                                 : "";
  return remedy.empty() ? ""
                        : "warning: " + agent + "'s own sandbox is on, and does not work together with sbx: " + remedy;
}

}  // namespace sbx::shell
