#pragma once

#include <cstdint>

// What the monitor gives a shell that is confining itself. Both sides come from one build.
namespace sbx::hook {

// sbx's words for the two processes that stay behind, and where each finds its channels.
constexpr const char* monitor_word = "hook-monitor";
constexpr const char* supervisor_word = "hook-supervisor";
constexpr int monitor_channel = 3;
constexpr int shell_channel = 4;

// The headers that name these use exceptions, which a module cannot have. The monitor checks that they agree.
constexpr int refused_status = 125;
constexpr uint8_t obstacle_note = 0;
constexpr uint8_t failure_note = 1;
constexpr uint8_t obstacle_to_supervisor = 2;

// Each packet carries one descriptor. They come in this order, and all but the parcel and the policy are optional.
enum class Item : uint8_t {
  standard_output = 1,
  standard_error = 2,
  a_namespace,
  outer_ruleset,
  inner_ruleset,
  ruleset_done,  // a channel with one message, once the inner ruleset is whole; it comes with every such ruleset
  parcel,
  // These wait in the channel until the supervisor reads them.
  state,
  host_root,
  shared_folder,
  new_folders,
  policy,
};

// Bytes further on in the parcel. A string ends in a NUL, and a list is strings back to back.
struct Extent {
  uint32_t offset = 0, size = 0;
};

// The start of a file in memory.
struct Parcel {
  bool confined = false;
  bool supervised = false;
  uint32_t kept_capabilities = 0;
  Extent filter;
  Extent directory;    // to return to, since entering a mount namespace leaves it; empty if there is none
  Extent environment;  // a list of NAME=VALUE
  Extent stale_names;  // a list of the variables that go or change
  Extent secrets;      // a list of values to wipe from memory
  Extent changes;      // ASCII shell text that brings the shell's variables in line with `environment`
};

}  // namespace sbx::hook
