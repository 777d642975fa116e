#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "profile/files/file_rules.h"
#include "rules/resolver.h"

// Which of the paths that the tools' files name are on this machine, and what the settings among them say.
namespace sbx {

constexpr size_t largest_settings = size_t{1} << 20;

struct SettingsFile {
  std::string path;  // as the tool would open it
  Resolution place;
  std::optional<std::string> text;  // without the secrets; nothing if it cannot be handed on
  bool has_secret = false;          // or may have
};

// The files that the tool would read for one [[settings]] entry.
struct FoundSettings {
  const Tool::Settings* entry = nullptr;
  std::vector<const SettingsFile*> files;
  bool is_folder = false;  // they are the files of a folder
};

struct ToolFiles {
  Strings readable;                 // from `read`; most that are absent are left out
  Strings owner_checked;            // likewise
  std::vector<PathRequest> hidden;  // credentials that may be there, and settings with a secret
  std::vector<AbsentPaths> absent_credentials, absent_settings;
  Strings caches;  // sbx's cache folders
  std::vector<FoundSettings> settings;
  // Every settings file that is there, git's includes too, by its `path` and the format in which it was read.
  std::map<std::pair<std::string, SettingsFormat>, SettingsFile> files;
};

// Inside a sandbox, whose policy is `outer`, the settings were read when it started.
ToolFiles find_tool_files(const Policy& policy, const Environment& environment, const Policy* outer);

// Tools are often told to keep no credentials by pointing their variable at /dev/null or at a common folder.
bool can_hold_credentials(const std::string& path, const Policy& policy);

// Fills in the harmless probes of `policy.files`.
void add_probes(Policy& policy, const Environment& environment);

}  // namespace sbx
