#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace sbx::journal {

// Which paths a step records.
struct Scope {
  std::string workspace;
  Strings roots;    // the workspace and the granted paths
  Strings scratch;  // :tmp and its like. The deepest of all these decides.
  Strings skip;     // folders by name, with `*`; after a slash, only at the top of the workspace

  struct Coverage {
    bool is_recorded = false;
    std::string_view skipped;  // the skipped folder that the path is or lies in, if any
  };
  [[nodiscard]] Coverage of(std::string_view path, bool is_folder) const;
};

}  // namespace sbx::journal
