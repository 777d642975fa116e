#pragma once

#include <span>
#include <string>
#include <vector>

#include "profile/tools/tool_grants.h"

namespace sbx {

// How the tools get their settings, without the secrets.
struct HandedSettings {
  std::vector<FileRule> rules;  // grants, each on a path that the policy would else hide
  std::vector<StandIn> stand_ins;
  std::vector<SettingsCopy> copies;
  std::vector<CachedSettings> cached;
  Strings named;  // what the settings name that belongs to :tools, such as git's hooks
  Strings notices;
};

// `access` has the policy's own rules first, and then those of each project that restricts it. All must agree.
HandedSettings hand_on_settings(const ToolFiles& found, std::span<const ToolAccess* const> access, const Policy& policy,
                                const Environment& environment);

// Inside a sandbox: what `outer` hands on, as far as `access` agrees.
HandedSettings inherit_settings(const Policy& outer, std::span<const ToolAccess* const> access);

// Rules that hide settings files which are not there yet, where one that is made during the run could be read.
// `grants` are to be added to the rules of `access`.
std::vector<FileRule> hide_absent_settings(const ToolFiles& found, const ToolAccess& access,
                                           const std::vector<FileRule>& grants);

}  // namespace sbx
