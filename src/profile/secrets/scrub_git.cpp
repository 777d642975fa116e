#include "base/text.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_names.h"
#include "profile/secrets/secret_shapes.h"
#include "rules/git/config.h"

namespace sbx::scrub {
namespace {

// A helper that is a script may print a password in any way. One that only names a program holds none.
bool is_inline_helper(std::string_view key, std::string_view value) {
  return key.starts_with("credential.") && key.ends_with(".helper") && value.starts_with('!') &&
         (value.find_first_of(";|<{") != npos || value.find("echo") != npos || value.find("printf") != npos);
}

std::string_view comment_in(std::string_view line) {
  bool quoted = false;
  for (size_t at = 0; at < line.size(); ++at) {
    if (!quoted && (line[at] == '#' || line[at] == ';')) return line.substr(at);
    if (line[at] == '"') quoted = !quoted;
    if (line[at] == '\\') ++at;
  }
  return {};
}

// False if the setting must go.
bool clean_setting(GitSetting& setting) {
  if (holds_secret(setting.key)) setting.key = without_url_logins(setting.key);
  if (holds_secret(setting.key)) return false;
  if (!setting.value) return true;
  std::string& value = *setting.value;
  if (holds_secret(value)) value = without_url_logins(value);
  return !holds_secret(value) && !is_secret_git_key(setting.key, value) && !is_inline_helper(setting.key, value);
}

}  // namespace

std::string clean_git(std::string_view text, Findings& findings) {
  for (const std::string_view line : split(text, '\n')) {
    findings.check_comment(comment_in(line));
    if (!trimmed(line).starts_with('[')) continue;
    if (line.size() > 4096) throw Unclear();                                   // each setting gets a copy of its header
    if (holds_secret(line.substr(0, line.find(']')))) findings.mark_secret();  // even with no setting under it
  }
  const GitConfig config = parse_git_config(text);
  if (!config.exact) throw Unclear();
  std::string clean;
  for (const GitSetting& original : config.settings) {
    GitSetting setting = original;
    const bool stays = clean_setting(setting);
    if (!stays || setting != original) findings.mark_secret();
    if (stays) clean += as_config_text(setting);
  }
  return clean;
}

}  // namespace sbx::scrub
