#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// The command line's grammar, apart from what the flags mean.
namespace sbx {

struct Flag {
  std::string_view name;
  std::string_view value_name;  // empty for a switch
  std::string_view help;
  char letter = 0;
};

struct FlagGroup {
  std::string_view title;
  std::vector<Flag> flags;
};

struct GivenFlag {
  std::string name, value;
  Strings words;  // as they were typed
};

struct CommandLine {
  std::vector<GivenFlag> flags;  // in order
  Strings operands;              // from the first word that is no flag, or after `--`
};

// Throws Failure for an unknown flag or a missing value.
CommandLine parse_command_line(const std::vector<FlagGroup>& groups, const Strings& arguments);

std::string describe_flags(const std::vector<FlagGroup>& groups);

}  // namespace sbx
