#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profile/agents/agent.h"

namespace sbx::cli {

// An agent's settings mix plain state with what it would run, so it works on copies in ${private}. The user's own files
// never change. Of what the agent changes in a copy, only the keys in `keep` are there again in its next run.
class SettingsCopies {
 public:
  // Writes the copies. `fill` replaces placeholders. Throws Failure.
  SettingsCopies(const Agent& agent, const Places& places, const std::function<std::string(const std::string&)>& fill);

  // After the run. Says what it could not keep.
  void keep_changes() const;

 private:
  struct Copy {
    std::string path, record;
    Strings keep;
    std::string users_text, first_text;
  };
  static void keep_changes_of(const Copy& copy);

  std::vector<Copy> copies_;
};

}  // namespace sbx::cli
