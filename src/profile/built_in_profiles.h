#pragma once

#include <span>
#include <string_view>

namespace sbx {

struct BuiltInProfile {
  std::string_view name;
  std::string_view layer;  // a Layer, encoded
};

// Made at build time from the files in profiles/.
std::span<const BuiltInProfile> built_in_profiles();

struct BuiltInAgent {
  std::string_view name, text;
};

// The files in profiles/agents/.
std::span<const BuiltInAgent> built_in_agents();

// A vector of Tool, encoded, from the files in profiles/tools/.
std::string_view built_in_tools();

}  // namespace sbx
