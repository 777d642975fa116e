#include "profile/secrets/secret_values.h"

#include <algorithm>
#include <map>
#include <optional>

#include "profile/language/values.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_names.h"
#include "profile/secrets/secret_shapes.h"

namespace sbx {
namespace {

using Parts = std::vector<std::string_view>;

// The last has a copy of the whole manifest.
constexpr std::string_view manifest_secrets = "data stringData kubectl.kubernetes.io/last-applied-configuration";

// A switch, or a reference to another value.
bool says_nothing(std::string_view value) {
  const bool is_reference =
      value.starts_with("${") && value.ends_with('}') && is_variable_name(value.substr(2, value.size() - 3));
  return value.empty() || is_reference || is_listed("true false yes no on off null none ~", lowercase(value));
}

// As in GOOGLE_APPLICATION_CREDENTIALS=./key.json. Base64 may start with a slash too, but has no dot.
bool is_path_of_file(std::string_view value) {
  const bool starts_as_one = value.starts_with('/') || value.starts_with("./") || value.starts_with("~/");
  const std::string_view ending = value.substr(value.rfind('.') + 1);
  return starts_as_one && is_listed("json pem key p8 p12 pfx jks crt txt yml yaml", ending);
}

// Such as AUTH_URL. A program needs it to start, and it says only where to log in.
bool is_login_address(std::string name) {
  const std::string lower = lowercase(name);
  const size_t auth = lower.find("auth");
  if (auth == std::string::npos || lower.find("authorization") == auth) return false;
  const auto ends_it = [&](std::string_view ending) { return lower.ends_with(ending); };
  return std::ranges::any_of(split("url uri host domain issuer endpoint", ' '), ends_it) &&
         !is_secret_by_name(name.erase(auth, 4), "", Caution::high);
}

bool name_makes_secret(const std::string& name, std::string_view value) {
  if (name == "ParameterKey") return false;  // CloudFormation's label
  return is_secret_by_name(name, value, Caution::high) && !points_to_file(name, value) && !is_path_of_file(value) &&
         !is_login_address(name);
}

bool shape_makes_secret(std::string_view text) { return holds_secret(text, Caution::high) || has_random_key(text); }

Parts secrets_by_shape(std::string_view value) {
  // Compose and others have lists of NAME=VALUE.
  const size_t sign = value.find('=');
  const std::string name(value.substr(0, sign));
  if (sign != std::string_view::npos && is_variable_name(name) && !shape_makes_secret(name) &&
      name_makes_secret(name, value.substr(sign + 1))) {
    return {value.substr(sign + 1)};
  }
  const std::string plain = scrub::with_plain_letters('"' + std::string(value)).substr(1);
  if (plain != value && shape_makes_secret(plain)) return {value};
  if (shape_makes_secret(without_url_logins(value, Caution::high))) return {value};
  return url_secrets(value, Caution::high);
}

// "ParameterKey" gives "parameter" for the ending "key".
std::optional<std::string> stem_of(std::string_view name, std::string_view endings) {
  const std::string lower = lowercase(name);
  for (const std::string_view ending : split(endings, ' ')) {
    if (lower.ends_with(ending)) return lower.substr(0, lower.size() - ending.size());
  }
  return std::nullopt;
}

bool is_secret_label(std::string_view name, std::string_view value) {
  return stem_of(name, "name key") && is_secret_by_name(value, "", Caution::high);
}

bool is_secret_kind(std::string_view name, std::string_view value) { return name == "kind" && value == "Secret"; }

bool line_tells_secret(std::string_view line, SettingsFormat format) {
  line = scrub::trimmed(line.substr(std::min(line.find_first_not_of("#;!/*-{ \t"), line.size())));
  if (line.starts_with('[')) return is_secret_by_name(line.substr(0, line.find(']')), "", Caution::high);
  // Its value is on the next lines.
  const bool is_heading = line.ends_with(':') || (line.ends_with('=') && format != SettingsFormat::shell);
  if (is_heading && is_secret_by_name(line, "", Caution::high)) return true;
  const size_t verb = std::min(line.find(" is "), line.find(" was "));
  if (verb != scrub::npos && names_a_secret(line.substr(0, verb), Caution::high)) return true;
  const auto [spelled_name, spelled] = scrub::split_ini_line(line.substr(0, line.find(',')));
  const std::string_view name = scrub::unquoted(spelled_name);
  const std::string_view value = scrub::unquoted(spelled);
  return !value.empty() && (is_secret_by_name(name, value, Caution::high) || is_secret_kind(name, value) ||
                            (!contains(value, ' ') && is_secret_label(name, value)));
}

}  // namespace

SecretValues::SecretValues(const Outline& outline) : keys_(outline.keys.size()) {
  constexpr size_t longest_label = 256;
  std::map<std::pair<size_t, std::string>, std::string_view> labels;  // by their table and their stem
  const Outline::Value* previous = nullptr;
  for (const Outline::Value& value : outline.values) {
    const Outline::Key& key = outline.keys[value.key];
    if (const std::string_view label = value.inner().substr(0, longest_label); is_secret_label(key.name, label)) {
      // A plain `value` goes with any label, such as OptionName.
      labels[{key.parent, stem_of(key.name, "name key").value_or("")}] = labels[{key.parent, ""}] = label;
    }
    if (is_secret_kind(key.name, value.inner())) keys_[key.parent].in_manifest = true;
    keys_[value.key].has_value = !key.name.empty();
    keys_[value.key].is_secret = previous != nullptr && key.name.empty() &&
                                 outline.keys[previous->key].parent == key.parent &&
                                 previous->inner().starts_with('-') && names_a_secret(previous->inner(), Caution::high);
    previous = &value;
  }
  for (size_t index = 1; index < keys_.size(); ++index) {
    const Outline::Key& key = outline.keys[index];
    const Key& parent = keys_[key.parent];
    Key& own = keys_[index];
    own.name = key.name.empty() ? parent.name : key.name;
    const std::optional<std::string> stem = stem_of(key.name, "value values");
    const auto label = stem ? labels.find({key.parent, *stem}) : labels.end();
    own.label = label != labels.end() ? label->second : parent.label;
    own.in_manifest |= parent.in_manifest;
    own.is_secret |= parent.is_secret || (parent.in_manifest && is_listed(manifest_secrets, key.name));
    const bool is_group =
        !key.name.empty() &&
        scrub::is_secret_group(outline.keys[outline.keys[key.parent].parent].name, parent.name, Caution::high);
    own.secret_group = is_group ? parent.name : parent.secret_group;
  }
}

bool SecretValues::is_named(const Key& key, std::string_view value) {
  const std::string name(key.name);
  return key.is_secret || name_makes_secret(name, value) || name_makes_secret(std::string(key.label), value) ||
         (!key.secret_group.empty() && name_makes_secret(std::string(key.secret_group) + '_' + name, value));
}

bool SecretValues::surround(const Outline::Comment& comment) const {
  const Key& key = keys_[comment.key];
  return key.is_secret || !key.secret_group.empty() || (!key.has_value && is_named(key, ""));
}

std::vector<std::string_view> SecretValues::in(const Outline::Value& value) const {
  const std::string_view inner = value.inner();
  Parts parts = is_named(keys_[value.key], inner) ? Parts{inner} : secrets_by_shape(inner);
  std::erase_if(parts, says_nothing);
  return parts;
}

bool tells_secret(std::string_view comment, SettingsFormat format) {
  scrub::Findings findings;
  findings.check_comment(comment);
  return findings.any() || shape_makes_secret(comment) ||
         std::ranges::any_of(split(comment, '\n'),
                             [&](std::string_view line) { return line_tells_secret(line, format); });
}

}  // namespace sbx
