#include "hook/shell_text.h"

#include <algorithm>

#include "base/failure.h"
#include "profile/environment_filter.h"

namespace sbx::shell {
namespace {

// The shell needs these itself, and some are read-only, so they only stop being exported.
constexpr std::string_view shells_own_names =
    "SHLVL PWD OLDPWD PS0 PS1 PS2 PS3 PS4 PROMPT RPROMPT PROMPT_COMMAND SHELLOPTS BASHOPTS TMOUT IFS UID EUID PPID "
    "COLUMNS LINES HISTFILE HISTSIZE HISTFILESIZE HISTCONTROL FPATH ZDOTDIR";

bool is_word_letter(char letter) {
  return letter == '_' || (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

bool is_identifier(std::string_view name) {
  return !name.empty() && name.front() > '9' && std::ranges::all_of(name, is_word_letter);
}

// Quotes and backslashes stay outside the quotes, since fish reads them differently inside.
std::string portable_word(std::string_view word) {
  if (word.empty()) return "\"\"";
  std::string text;
  bool is_quoted = false;
  for (const char letter : word) {
    const bool is_special = letter == '\'' || letter == '\\';
    if (is_special == is_quoted) text += '\'';
    is_quoted = !is_special;
    if (is_special) text += '\\';
    text += letter;
  }
  return is_quoted ? text + '\'' : text;
}

std::string ascii_word(std::string_view word) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "$'";
  for (const unsigned char byte : word) {
    if (is_word_letter(byte) || contains(std::string_view("/.-:=,"), static_cast<char>(byte))) {
      text += byte;
    } else {
      text += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
  }
  return text + '\'';
}

// For bash and zsh, a word for `export`.
std::string set_variable(const std::string& name, const std::string& value, Dialect dialect) {
  if (!is_identifier(name)) throw Failure("a shell cannot set a variable named " + shell_quote(name));
  if (dialect == Dialect::fish) return "set -gx " + name + ' ' + portable_word(value);
  if (dialect == Dialect::dash) return "export " + name + '=' + portable_word(value);
  return name + '=' + ascii_word(value);
}

// Empty if there is nothing to do.
std::string remove_variable(const std::string& name, const std::string& value, Dialect dialect) {
  constexpr std::string_view function_prefix = "BASH_FUNC_";
  if (name.starts_with(function_prefix) && name.ends_with("%%") && is_bash_or_zsh(dialect)) {
    const std::string function = name.substr(function_prefix.size(), name.size() - function_prefix.size() - 2);
    return "{ [[ -z ${BASH_VERSION-} ]] || builtin export -fn -- " + ascii_word(function) + "; }";
  }
  if (!is_identifier(name) || name == "_") return {};
  if (contains(split(shells_own_names, ' '), name) && !looks_secret(name, value)) {
    return is_bash_or_zsh(dialect) ? "builtin declare -g +x " + name : "";
  }
  return (dialect == Dialect::fish ? "set -ge " : dialect == Dialect::dash ? "unset -v " : "builtin unset -v ") + name;
}

}  // namespace

std::string portable_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(portable_word(word));
  return join(quoted, " ");
}

std::string or_exit(const std::string& command) { return command + " || eval " + portable_word(exit_refused); }

Strings stale_names(const Environment& before, const Environment& after) {
  Strings names;
  for (const auto& [name, value] : before) {
    const auto later = after.find(name);
    if (later == after.end() || later->second != value) names.push_back(name);
  }
  return names;
}

std::string change_variables(const Environment& before, const Environment& after, Dialect dialect) {
  Strings commands{"true"};
  for (const auto& [name, value] : before) {
    if (!after.contains(name)) commands.push_back(remove_variable(name, value, dialect));
  }
  Strings settings;
  for (const std::string& name : stale_names(after, before)) {
    settings.push_back(set_variable(name, after.at(name), dialect));
  }
  // One command is much quicker than one for each variable.
  if (is_bash_or_zsh(dialect) && !settings.empty()) settings = {"builtin export " + join(settings, " ")};
  commands.insert(commands.end(), settings.begin(), settings.end());
  std::erase(commands, "");
  return join(commands, " && ");
}

}  // namespace sbx::shell
