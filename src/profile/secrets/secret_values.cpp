#include "profile/secrets/secret_values.h"

#include <algorithm>
#include <map>

#include "profile/language/values.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_names.h"
#include "profile/secrets/secret_shapes.h"

namespace sbx {
namespace {

using Parts = std::vector<std::string_view>;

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
         !is_secret_by_name(name.erase(auth, 4), "");
}

bool name_makes_secret(const std::string& name, std::string_view value) {
  const std::string lower = lowercase(name);
  if (lower.ends_with("salt") || lower.ends_with("pepper") || lower.ends_with("mnemonic")) return true;
  return is_secret_by_name(name, value) && !points_to_file(name, value) && !is_path_of_file(value) &&
         !is_login_address(name);
}

bool shape_makes_secret(std::string_view text) { return holds_secret(text) || has_random_key(text); }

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
  if (shape_makes_secret(without_url_logins(value))) return {value};
  return url_secrets(value);
}

}  // namespace

SecretValues::SecretValues(const Outline& outline) : keys_(outline.keys.size()) {
  constexpr size_t longest_label = 256;
  std::map<size_t, std::string_view> labels;  // by the table that has them
  const Outline::Value* previous = nullptr;
  for (const Outline::Value& value : outline.values) {
    const Outline::Key& key = outline.keys[value.key];
    if (is_listed("name key", lowercase(key.name))) labels[key.parent] = value.inner().substr(0, longest_label);
    keys_[value.key].follows_secret_option = previous != nullptr && key.name.empty() &&
                                             outline.keys[previous->key].parent == key.parent &&
                                             previous->inner().starts_with('-') && names_a_secret(previous->inner());
    previous = &value;
  }
  for (size_t index = 1; index < keys_.size(); ++index) {
    const Outline::Key& key = outline.keys[index];
    const Key& parent = keys_[key.parent];
    Key& own = keys_[index];
    own.name = key.name.empty() ? parent.name : key.name;
    if (lowercase(key.name) == "value" && labels.contains(key.parent)) own.name = labels[key.parent];
    const bool is_group =
        !key.name.empty() && scrub::is_secret_group(outline.keys[outline.keys[key.parent].parent].name, parent.name);
    own.secret_group = is_group ? parent.name : parent.secret_group;
  }
}

std::vector<std::string_view> SecretValues::in(const Outline::Value& value) const {
  const Key& key = keys_[value.key];
  const std::string_view inner = value.inner();
  const std::string name(key.name);
  const bool is_named =
      key.follows_secret_option || name_makes_secret(name, inner) ||
      (!key.secret_group.empty() && name_makes_secret(std::string(key.secret_group) + '_' + name, inner));
  Parts parts = is_named ? Parts{inner} : secrets_by_shape(inner);
  std::erase_if(parts, says_nothing);
  return parts;
}

}  // namespace sbx
