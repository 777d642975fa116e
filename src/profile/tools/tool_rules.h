#pragma once

#include <vector>

#include "profile/tools/tool_files.h"

namespace sbx {

struct ToolRequest {
  const ToolFiles& found;
  bool grants_tools = false;
  bool hides_credentials = false;
  const Policy* outer = nullptr;  // that of the enclosing sandbox
};

// The access that a project's own profile gives, which no run in that project may pass.
struct Bound {
  FilePolicy files;
  bool grants_tools = false;
};

// Adds :tools, the tools' settings and their probes to a policy whose other file rules are there, and holds the whole
// to the bounds. Returns what the user should be told.
Strings add_tools_within(std::vector<Bound> bounds, const ToolRequest& request, const Environment& environment,
                         Policy& policy);

}  // namespace sbx
