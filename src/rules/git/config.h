#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

struct GitSetting {
  std::string key;                   // "section.Subsection.name", in lower case but for a quoted subsection
  std::optional<std::string> value;  // nothing for a bare name, which means true
  bool operator==(const GitSetting&) const = default;
};

struct GitConfig {
  std::vector<GitSetting> settings;  // in order; includes are not followed
  bool exact = true;                 // false: git may read it otherwise, and the doubtful lines were passed over
};

GitConfig parse_git_config(std::string_view text);

// The setting under a section header of its own.
std::string as_config_text(const GitSetting& setting);

}  // namespace sbx
