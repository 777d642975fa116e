#pragma once

#include <map>
#include <set>

#include "journal/commands/request.h"

namespace sbx::journal {

// One or more steps in a row, taken as one.
struct Selection {
  std::vector<Step> steps;                             // ascending, and never none
  std::map<std::string, std::vector<Change>> by_path;  // each path's changes, oldest first
  std::set<std::string> skipped;
  Strings roots;

  [[nodiscard]] uint64_t first() const { return steps.front().number; }
  [[nodiscard]] uint64_t last() const { return steps.back().number; }
  [[nodiscard]] std::string name() const;  // "step 3" or "steps 3 to 5"
};

// The steps that the request names, or else the one with the `usual` number.
Selection select_steps(const Request& request, const Journal& journal, uint64_t usual);

bool is_named(const std::string& path, const Request& request);

// Tells which steps are undone, when shown them from the last to the first. An undo that is undone has no effect.
class UndoneSteps {
 public:
  // The number of the undo that took the step back, or 0.
  uint64_t take(const Step& step);

 private:
  std::map<uint64_t, Undone> undos_;  // those that reach as far back as the last step shown, by their own numbers
};

// From the workspace, with `..` for what is outside it.
std::string relative_path(std::string_view path, std::string_view workspace);
// For a message: relative within the workspace, and quoted.
std::string shown_path(std::string_view path, std::string_view workspace);

}  // namespace sbx::journal
