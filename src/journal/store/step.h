#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "journal/recording/format.h"

namespace sbx::journal {

// Of files and links. Folders do not count.
struct Counts {
  uint64_t made = 0, changed = 0, deleted = 0;
};

// Which steps an undo took back.
struct Undone {
  uint64_t first = 0, last = 0;
  bool wholly = false;  // it was not held to some paths, and it came to its end
};

enum class Progress : uint8_t {
  running,
  finished,
  interrupted,  // sbx was killed, or an undo failed
  damaged,      // its log made no sense, so its changes are not known
};

struct Step {
  uint64_t number = 0;
  Progress progress = Progress::running;
  int64_t began = 0, ended = 0, expires = 0;  // milliseconds
  std::string command;
  std::string folder;  // where it was written: the slot, a slash and its name there
  Strings roots;       // no path of the step lies outside them
  Counts counts;
  uint64_t bytes = 0;  // that it takes on the disk
  std::optional<Undone> undoes;
};

struct Change {
  std::string path;
  State before, after;
  int64_t began = 0;  // microseconds: when the step first changed this path. Steps can run at the same time
};

struct Changes {
  std::vector<Change> entries;          // by path
  Strings skipped;                      // folders in which something changed that was not kept
  std::map<std::string, State> linked;  // files that the step left as they were, but with more than one name
};

std::string_view word_for(Progress progress);
Counts count_changes(const std::vector<Change>& entries);
// The files that are gone, and not merely moved. Those in a git directory do not count.
uint64_t count_destroyed(const std::vector<Change>& entries);
bool is_in_git_directory(std::string_view path);
// A step moved it and then lost track of it, so what it held may be anywhere.
inline bool is_lost_folder(const State& state) { return state.is_folder() && state.content == Content::lost; }

// A step's file: one line for the step, and one for each change.
std::string step_text(const Step& step, const Changes& changes);
// These throw Failure for a text that is damaged. The first needs only the first line.
Step parse_step(std::string_view text);
Changes parse_changes(std::string_view text, const Step& step);

// The reverse of record_line, without the newline, and of state_text. They throw Failure too.
Strings parse_record(std::string_view line);
State parse_state(std::string_view text);

}  // namespace sbx::journal
