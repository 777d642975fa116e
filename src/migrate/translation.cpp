#include "migrate/translation.h"

#include <algorithm>

#include "policy/domains.h"
#include "policy/language/layer.h"

namespace sbx {
namespace {

std::string subject(const Node& setting) {
  const bool is_short_text = setting.type == Node::Type::text && setting.text.size() <= 80;
  return setting.origin + ": " + setting.key + (is_short_text ? " " + toml_string(setting.text) : "");
}

}  // namespace

Translation::Translation(const std::string& tool, const std::string& file) : file_(file) {
  profile.explain("Imported from " + tool + "'s " + file + " by `sbx import`.");
}

void Translation::note(const Node& setting, const std::string& remark) {
  std::string text = subject(setting) + ": " + remark;
  if (notes_.empty() || notes_.back() != text) notes_.push_back(std::move(text));
}

void Translation::widen(const Node& setting, const std::string& how) {
  notes_.push_back("WIDER: " + subject(setting) + ": " + how);
}

// Only the key is named, since the value of an unknown setting may be a secret.
void Translation::skip_unasked(const Table& table, const std::string& reason) {
  for (const Node* setting : table.unasked()) skip({.key = setting->key, .origin = setting->origin}, reason);
}

std::string Translation::restriction(const Node& setting, std::string_view glob) {
  std::string pattern;
  for (size_t at = 0; at < glob.size(); ++at) {
    const size_t end = glob[at] == '[' ? glob.find(']', at + 2) : glob[at] == '{' ? glob.find('}', at) : at;
    if (glob[at] != '?' && (end == at || end == std::string_view::npos)) {
      pattern += glob[at];
      continue;
    }
    if (contains(glob.substr(at, end - at), '/')) {  // the alternatives differ in depth
      pattern += "*/**";
      break;
    }
    if (!pattern.ends_with('*')) pattern += '*';
    at = std::min(glob.find_first_not_of('*', end + 1), glob.size()) - 1;
  }
  if (pattern != glob) note(setting, "sbx has no ?, [] or {} in patterns, so " + pattern + " stands for it");
  return without_tail(pattern);
}

void Translation::set_access(const std::string& path, Effect effect) {
  profile.set_access(path, effect);
  const bool is_relative = path.starts_with(":workspace") || !contains("/~:"sv, path.front());
  writes_workspace_ = writes_workspace_ || (is_relative && effect == Effect::write);
}

void Translation::allow_domain(const Node& setting, const std::string& pattern) {
  if (!is_domain_pattern(pattern)) return skip(setting, "sbx has no such domain pattern");
  profile.add("network", "allow_domains", {toml_string(pattern)});
}

void Translation::deny_domain(const Node& setting, const std::string& pattern) {
  if (!is_domain_pattern(pattern)) return widen(setting, "sbx has no such pattern, so this denial is lost");
  profile.add("network", "deny_domains", {toml_string(pattern)});
}

Imported Translation::finish() && {
  if (writes_workspace_) {
    notes_.emplace_back(
        "sbx's workspace is the top of the git work tree, not the current directory; `-C .` keeps the latter");
  }
  for (const std::string& note : notes_) {
    if (note.starts_with("WIDER")) profile.explain(note);
  }
  Imported imported{profile.text(), std::move(notes_)};
  Layer layer;
  read_layer(parse_toml(imported.profile, "the profile made from " + file_), {}, layer);
  return imported;
}

bool has_glob(std::string_view path) { return path.find_first_of("*?[") != std::string_view::npos; }

std::string without_tail(std::string_view path) {
  if (path == "**") return ".";
  if (path.ends_with("/**")) path.remove_suffix(2);
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return std::string(path);
}

bool is_domain_pattern(const std::string& pattern) {
  try {
    check_domain_pattern(pattern);
    return true;
  } catch (const Failure&) {
    return false;
  }
}

}  // namespace sbx
