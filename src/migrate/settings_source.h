#pragma once

#include <cstdint>
#include <string>

#include "base/environment.h"
#include "profile/language/values.h"

namespace sbx {

// Whose settings a Claude Code file holds. It decides where relative paths start, and which keys count.
enum class Scope : uint8_t { unknown, project, user, managed };
constexpr auto words_of(Scope /*type*/) {
  return std::to_array<Word<Scope>>({{"project", Scope::project}, {"user", Scope::user}, {"managed", Scope::managed}});
}

inline constexpr std::string_view default_claude_folder = "~/.claude";
inline constexpr std::string_view managed_claude_folder = "/etc/claude-code";

struct SettingsSource {
  Scope scope = Scope::unknown;
  std::string home;                                  // empty if there is none
  std::string project;                               // the folder that has the file in its .claude, or empty
  std::string claude_folder{default_claude_folder};  // or $CLAUDE_CONFIG_DIR

  // A repository's file may come from anyone, and so may one whose scope is unknown.
  [[nodiscard]] bool is_trusted() const { return scope == Scope::user || scope == Scope::managed; }
};

// Tells the scope from where the file lies, as Claude Code does.
SettingsSource locate_settings(const std::string& file, const Environment& environment);

}  // namespace sbx
