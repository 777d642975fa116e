#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Other processes, as /proc shows them.
namespace sbx {

struct ProcessInfo {
  char state = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  dev_t terminal = 0;
};

std::string process_path(pid_t pid, std::string_view name);

// Takes a thread's id too.
std::optional<ProcessInfo> process_info(pid_t pid);

// The value after "KEY:" in a file such as /proc/PID/status, or empty.
std::string_view proc_field(std::string_view text, std::string_view key);

bool descends_from(pid_t pid, pid_t ancestor);
std::vector<pid_t> children_of(pid_t parent);
std::vector<pid_t> descendants_of(pid_t ancestor);

// For a subreaper: kills and reaps until it has no child left. While they die, only its own children are signalled,
// since their ids cannot pass to another process.
void kill_descendants();

// Closes every descriptor above 2 but these.
void close_descriptors_except(std::vector<int> kept);

// A standard stream that is closed stays so for the command, but none of sbx's own descriptors takes its number.
void reserve_standard_streams();

// To the hard limit.
void raise_descriptor_limit();

// Points 0, 1 and 2 at the null device, so that this process keeps no pipe open.
void release_standard_streams();

}  // namespace sbx
