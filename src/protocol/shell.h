#pragma once

#include <cstdint>

// What the monitor gives a shell that is confining itself. Both sides come from one build.
namespace sbx::hook {

// sbx's word for the monitor that the shell leaves behind.
constexpr const char* monitor_word = "hook-monitor";

// The headers that name these use exceptions, which a module cannot have. The monitor checks that they agree.
constexpr int refused_status = 125;
constexpr uint8_t obstacle_to_supervisor = 2;

// Each packet carries one descriptor. They come in this order, and all but the last two are optional.
enum class Item : uint8_t {
  standard_output = 1,
  standard_error = 2,
  a_namespace,
  supervisor_ruleset,
  command_ruleset,
  supervisor_program,
  plan,
};

// Bytes further on in the shell plan. A string ends in a NUL, and a list is strings back to back.
struct Extent {
  uint32_t offset = 0, size = 0;
};

// The start of a file in memory.
struct ShellPlan {
  bool supervised = false;
  uint32_t kept_capabilities = 0;
  Extent filter;       // empty if nothing is to be confined
  Extent directory;    // to return to, since entering a mount namespace leaves it; empty if there is none
  Extent environment;  // a list of NAME=VALUE
  Extent stale_names;  // a list of the variables that go or change
  Extent secrets;      // a list of values to wipe from memory
  Extent changes;      // ASCII shell text that brings the shell's variables in line with `environment`
};

}  // namespace sbx::hook
