#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "rules/policy.h"

namespace sbx {

// The places and conditions of one tool's file, as the command will find them. `inherited` is what the command gets
// of `outside`.
class Circumstances {
 public:
  Circumstances(const Tool& tool, const Policy& policy, const Environment& outside, const Environment& inherited)
      : tool_(tool), policy_(policy), outside_(outside), inherited_(inherited) {}

  // The text with its places filled in. Nothing if one has no path here, or a path with one of the `unsafe` characters.
  [[nodiscard]] std::optional<std::string> filled(std::string text, std::string_view unsafe = {}) const {
    return filled(std::move(text), unsafe, View::users);
  }

  [[nodiscard]] bool hold(const std::vector<Tool::Condition>& conditions, std::string_view unsafe = {}) const;

  // A file in the form in which the command gets it, which is without its secrets. Nothing if it gets none.
  [[nodiscard]] std::optional<std::string> content_of(const std::string& file) const;

 private:
  // Where the user keeps a thing, or where the command's own variables lead. What is hidden matters only in the latter.
  enum class View : uint8_t { users, commands };

  [[nodiscard]] std::optional<std::string> place_named(std::string_view name, View view) const;
  [[nodiscard]] std::optional<std::string> filled(std::string text, std::string_view unsafe, View view) const;
  [[nodiscard]] bool is_true(Tool::Condition::Test test, const std::string& subject) const;
  [[nodiscard]] bool has_grant_within(const std::string& path) const;
  [[nodiscard]] const StandIn* stand_in_at(const std::string& path) const;
  [[nodiscard]] Effect effect_at(const std::string& path) const;

  const Tool& tool_;
  const Policy& policy_;
  const Environment& outside_;
  const Environment& inherited_;
};

}  // namespace sbx
