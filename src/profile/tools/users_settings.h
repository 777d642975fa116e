#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "rules/file_tree.h"

namespace sbx {

// What the one {name} in the pattern stands for in the key; empty if it has none. Nothing if the key does not match.
// A `*` before it matches anything. Letter case does not count, and a dash is the same as an underscore.
std::optional<std::string> capture_in(std::string_view key, std::string_view pattern);

// The user's own settings for some tools, secrets and all. A key is the names that lead to a value, with dots between,
// or $NAME for a variable.
class UsersSettings {
 public:
  struct Value {
    std::string text;   // with ${NAME} filled in
    Strings variables;  // that it depends on
  };
  struct Match {
    std::string key, capture;
    Value value;
  };

  UsersSettings(const std::vector<const Tool*>& tools, const Policy& policy, const Environment& outside);

  [[nodiscard]] std::vector<Match> matching(std::string_view pattern) const;

  // The first value that is not empty and whose key has this capture.
  [[nodiscard]] std::optional<Value> find(std::string_view pattern, std::string_view capture) const;

  // "user:password", or empty.
  [[nodiscard]] std::string netrc_login(const std::string& host) const;

 private:
  [[nodiscard]] bool is_users_own(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> read(const std::string& path) const;
  void add_first_of(const Tool& tool, const Strings& keys, std::optional<SettingsFormat> format);
  [[nodiscard]] Value filled(std::string_view text) const;

  const Policy& policy_;
  const Environment& outside_;
  FileTree tree_;
  std::vector<Assignment> stored_;
};

}  // namespace sbx
