#pragma once

#include "migrate/translation.h"

namespace sbx {

// From Codex's [shell_environment_policy].
void import_codex_environment(const Node& policy, Translation& out);

}  // namespace sbx
