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

  // For a list's item that of the list, and for the `value` beside a `name` what that says.
  [[nodiscard]] std::string_view name_of(const Outline::Value& value) const { return keys_[value.key].name; }

 private:
  struct Key {
    std::string_view name;
    std::string_view secret_group;  // the nearest name above it that makes all beneath it secret
    bool follows_secret_option = false;
  };

  std::vector<Key> keys_;  // one for each of the outline's
};

}  // namespace sbx
