#pragma once

#include "migrate/import.h"
#include "profile/language/node.h"

namespace sbx {

// From Claude Code's `sandbox`, and the parts of `permissions` that bear on commands.
Imported import_claude(const Node& document, const std::string& name, const SettingsSource& source);

}  // namespace sbx
