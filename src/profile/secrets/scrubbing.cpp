#include "profile/secrets/scrubbing.h"

#include <algorithm>
#include <utility>

#include "profile/language/node.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_names.h"
#include "profile/secrets/secret_shapes.h"

namespace sbx {
namespace scrub {
namespace {

// npm and Yarn stop at a ${NAME} that is unset, as a secret's is inside.
bool refers_to_secret(std::string_view text) {
  for (size_t at = text.find("${"); at != npos; at = text.find("${", at + 2)) {
    const std::string_view rest = text.substr(at + 2);
    if (is_secret_by_name(rest.substr(0, rest.find_first_of("$}:-?")), "")) return true;
  }
  return false;
}

bool has_random_word(std::string_view text) {
  size_t length = 0;
  size_t digits = 0;
  for (const char letter : lowercase(text)) {
    const bool is_digit = letter >= '0' && letter <= '9';
    length = is_digit || (letter >= 'a' && letter <= 'z') || letter == '-' ? length + 1 : 0;
    digits = length == 0 ? 0 : digits + (is_digit ? 1 : 0);
    if (length >= 20 && digits >= 2) return true;
  }
  return false;
}

std::string clean_as(SettingsFormat format, std::string_view text, Findings& findings) {
  const std::string plain = with_plain_line_ends(text);
  switch (format) {
    case SettingsFormat::ini: return clean_ini(plain, findings);
    case SettingsFormat::toml: return clean_toml(plain, findings);
    case SettingsFormat::yaml: return clean_yaml(plain, findings);
    case SettingsFormat::json: return clean_json(plain, findings);
    case SettingsFormat::xml: return clean_xml(plain, findings);
    case SettingsFormat::git: return clean_git(plain, findings);
    case SettingsFormat::shell: break;
  }
  if (shell_reveals_secret(plain)) throw Unclear();
  return {};
}

}  // namespace

std::optional<std::string> Findings::clean(std::string_view name, std::string_view value) {
  if (makes_outline()) return std::string(value);
  std::string rest = without_url_logins(value);
  const std::string_view bare = unquoted(rest);
  const bool is_secret = is_secret_by_name(name, bare) || holds_secret(rest) || refers_to_secret(rest);
  any_ = any_ || is_secret || rest != value;
  if (is_secret) return std::nullopt;
  return rest;
}

size_t Findings::enter(std::string_view name) {
  if (!makes_outline()) return 0;
  outline_->keys.push_back({std::string(name), key_});
  return std::exchange(key_, outline_->keys.size() - 1);
}

void Findings::note_value(std::string_view spelled) {
  if (makes_outline()) outline_->values.push_back({key_, spelled});
}

void Findings::add_to_name(std::string_view label) {
  if (makes_outline()) outline_->keys[key_].name.append(".").append(label);
}

void Findings::check_comment(std::string_view comment) {
  if (makes_outline()) {
    if (!comment.empty()) outline_->comments.push_back({key_, comment});
    return;
  }
  any_ = any_ || holds_secret(comment) || has_random_word(comment);
  for (std::string_view line : split(comment, '\n')) {
    line.remove_prefix(std::min(line.find_first_not_of("#;! \t"), line.size()));
    const auto [name, value] = split_ini_line(line);
    const size_t verb = line.find(" is ");  // "the password is ..."
    any_ = any_ || (!value.empty() && is_secret_by_name(name, unquoted(value))) ||
           (verb != npos && names_a_secret(line.substr(0, verb)));
  }
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

std::string_view unquoted(std::string_view text) {
  text = trimmed(text);
  const bool is_quoted = text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

size_t indent_of(std::string_view line) { return std::min(line.find_first_not_of(" \t"), line.size()); }

bool is_secret_group(std::string_view parent, std::string_view name, Caution caution) {
  return holds_secret(name) ||
         (!is_listed("registries source scopes npmScopes npmRegistries", parent) && names_a_secret(name, caution));
}

}  // namespace scrub

std::optional<std::string> without_secrets(SettingsFormat format, std::string_view text) {
  const bool is_utf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
  if (is_utf16 || text.find('\0') != scrub::npos || text.size() > max_document_size) return std::nullopt;
  try {
    scrub::Findings findings;
    std::string clean = scrub::clean_as(format, text, findings);
    if (!findings.any()) return std::string(text);
    // Taking a piece out may change how its neighbours read.
    scrub::Findings left;
    scrub::clean_as(format, clean, left);
    if (left.any()) return std::nullopt;
    return clean;
  } catch (const scrub::Unclear&) {
    return std::nullopt;
  }
}

}  // namespace sbx
