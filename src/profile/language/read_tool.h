#pragma once

#include "rules/tool.h"

namespace sbx {

// The file's name less ".toml" is the tool's. Throws Failure for an unknown key or a bad value.
Tool read_tool(const std::string& file);

}  // namespace sbx
