#pragma once

#include "base/text.h"

// What a push may do. A pattern is a branch, a reference that starts with "refs/", or "option:" and a push option.
// `*` matches anything, slashes too, and a `+` in front also allows rewinding and deleting.
namespace sbx {

constexpr std::string_view push_option_prefix = "option:";

// As git-check-ref-format(1) has it, and beneath a folder of refs/.
bool is_reference_name(std::string_view name);

// Throws Failure for what is no pattern, and says where it came from.
void check_push_pattern(const std::string& pattern, const std::string& origin = "a push");

// The pattern that allows this reference to move forward, and nothing else.
std::string push_pattern_for(std::string_view reference);

// Whether one of `patterns` allows all that `wanted` does.
bool push_pattern_within(std::string_view wanted, const Strings& patterns);

}  // namespace sbx
