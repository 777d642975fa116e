#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "rules/policy.h"

// The tools that sbx knows, and what the paths in their files stand for.
namespace sbx {

// Those in the folder `tools` of sbx's config. `files` gets each that was read. Throws Failure for a bad one.
std::vector<Tool> load_user_tools(const Places& places, Strings& files);

// The built-in tools that the user has not replaced, and then the user's.
std::vector<const Tool*> known_tools(const ToolPolicy& policy);

struct ToolPath {
  std::string path;
  bool by_variable = false;
};

// The absolute paths that one path of the tool's file stands for; the first is where the tool itself would look.
// A variable that an enclosing sandbox has pointed at a folder of sbx's own does not count.
std::vector<ToolPath> tool_paths(const Tool& tool, std::string_view key, const Environment& environment,
                                 const Places& places);

// The paths beneath `folder` that the pattern's names match, of which those with no wildcard need not exist. A wildcard
// leads through no link, and there are at most 1,024, since a command may have made what is there.
Strings matching_paths(const std::string& folder, std::string_view pattern);

}  // namespace sbx
