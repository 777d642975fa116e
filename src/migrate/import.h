#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "migrate/settings_source.h"

// Profiles from the settings of other sandboxes. Where sbx cannot say the same, the profile says less, or a note
// that starts with WIDER tells what it allows beyond its source.
namespace sbx {

struct Imported {
  std::string profile;
  Strings notes;

  // For what lies outside the imported file.
  void widen(const std::string& how);
};

// Each throws Failure, with the name and the line, for a malformed file.

// From config.toml or requirements.toml. `permissions` names the profile to take in place of the default one.
Imported import_codex(std::string_view text, const std::string& name, const std::string& permissions = {});

// From sandbox-runtime's settings, or from Claude Code's, which hold them as `sandbox`.
Imported import_srt(std::string_view text, const std::string& name, const SettingsSource& source = {});

}  // namespace sbx
