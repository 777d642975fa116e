#include "migrate/translation.h"

#include <algorithm>

#include "migrate/globs.h"
#include "profile/language/layer.h"
#include "rules/domains.h"

namespace sbx {
namespace {

constexpr size_t most_paths = 10000;

// Only the key is named, since the value of an unknown setting may be a secret.
Node key_of(const Node& setting) { return {.key = setting.key, .origin = setting.origin}; }

// JSON has no comments, so people write them as keys: "//", "_comment", "$schema".
bool is_comment(const std::string& key) { return key.starts_with("//") || key.find_first_of("_$") == 0; }

std::string subject(const Node& setting) {
  const bool is_short_text = setting.type == Node::Type::text && setting.text.size() <= 80;
  return setting.origin + ": " + setting.key + (is_short_text ? " " + toml_string(setting.text) : "");
}

}  // namespace

void Imported::widen(const std::string& how) {
  notes.push_back("WIDER: " + how);
  profile.insert(profile.find('\n') + 1, "# " + printable(notes.back()) + '\n');
}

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

void Translation::widen_to_flags(const Node& lock) {
  widen(lock, "a flag can override a profile; to bind users, put this in sbx's requirements");
}

void Translation::skip_unasked(const Table& table, const std::string& reason) {
  for (const Node* setting : table.unasked()) skip(key_of(*setting), reason);
}

void Translation::flag_unasked(const Table& table, std::string_view harmless) {
  for (const Node* setting : table.unasked()) {
    if (contains(split(harmless, ' '), setting->key) || is_comment(setting->key)) {
      skip(key_of(*setting), "sbx has no such setting");
    } else {
      flag_unknown(*setting);
    }
  }
}

void Translation::flag_unknown(const Node& setting) {
  widen(key_of(setting), "not carried over: sbx does not know this setting, which may restrict commands");
}

Strings Translation::restriction(const Node& setting, std::string_view glob) {
  Strings patterns = covering_patterns(setting, glob);
  if (patterns != Strings{without_tail(glob)}) {
    note(setting, "sbx's patterns differ, so " + join(patterns, " and ") +
                      (patterns.size() == 1 ? " stands" : " stand") + " for it");
  }
  for (size_t count = patterns.size(); count > 0; --count) count_path(setting);
  return patterns;
}

void Translation::count_path(const Node& setting) {
  if (++paths_ > most_paths) setting.refuse("there are more than " + std::to_string(most_paths) + " paths");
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
  if (imported.profile.size() > max_document_size)
    throw Failure("the profile made from " + file_ + " is larger than 1 MiB");
  Layer layer;
  read_layer(parse_toml(imported.profile, "the profile made from " + file_), {}, layer);
  return imported;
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
