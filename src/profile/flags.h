#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// The command line's grammar, apart from what the flags mean.
namespace sbx {

// What a shell offers for a flag's value, or for the first operand.
struct Completion {
  enum class Kind : uint8_t { words_only, files, folders, command };
  Kind kind = Kind::words_only;
  Strings words;
};

inline Completion any_file() { return {Completion::Kind::files}; }
inline Completion any_folder() { return {Completion::Kind::folders}; }
inline Completion any_command() { return {Completion::Kind::command}; }
inline Completion one_of(Strings words) { return {.words = std::move(words)}; }

struct Flag {
  std::string_view name;
  std::string_view value_name;  // empty for a switch
  std::string_view help;
  Completion completion;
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
