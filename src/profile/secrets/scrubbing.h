#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rules/tool.h"

namespace sbx {

// The settings with every secret taken out and the rest kept: the same bytes if there is none. Nothing if the text
// cannot be handed on, as when it cannot be told for sure where a secret ends, or a shell's start-up file sets one.
std::optional<std::string> without_secrets(SettingsFormat format, std::string_view text);

}  // namespace sbx
