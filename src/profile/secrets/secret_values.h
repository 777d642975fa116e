#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/secrets/outline.h"

namespace sbx {

// Finds what looks secret among the values of one file: by its name, by the group that it is in, or by its shape.
class SecretValues {
 public:
  explicit SecretValues(const Outline& outline);

  // Views into the value. Often they are less than all of it, so that a URL stays one.
  [[nodiscard]] std::vector<std::string_view> in(const Outline::Value& value) const;

  // Whether the comment stands in a list or a group of secrets, where it may be a former one.
  [[nodiscard]] bool surround(const Outline::Comment& comment) const;

  // For a list's item that of the list.
  [[nodiscard]] std::string_view name_of(const Outline::Value& value) const { return keys_[value.key].name; }

 private:
  struct Key {
    std::string_view name;
    std::string_view secret_group;  // the nearest name above it that makes all beneath it secret
    std::string_view label;         // of a `value`: what the `name` beside it says
    bool has_value = false;         // of its own, by its own name
    bool in_manifest = false;       // of a Kubernetes Secret
    bool is_secret = false;         // whatever its name and its value
  };

  static bool is_named(const Key& key, std::string_view value);

  std::vector<Key> keys_;  // one for each of the outline's
};

// Whether a comment holds a secret, or announces one in the comments after it.
bool tells_secret(std::string_view comment, SettingsFormat format);

}  // namespace sbx
