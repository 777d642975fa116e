#pragma once

#include <atomic>
#include <chrono>
#include <set>

#include "supervisor/files/journaling.h"
#include "supervisor/subtrees.h"

namespace sbx {

// An agent runs for hours, so its changes are split into steps: one for each command, and one for each burst of edits
// by its own tools. Commands that change files at the same time share a step.
class AgentSteps {
 public:
  AgentSteps(const Subtrees& subtrees, Journaling& journal) : subtrees_(subtrees), journal_(journal) {}

  void before(const Change& change);
  // Ends the step of an author that has finished.
  void tidy();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr pid_t agent = 0;

  [[nodiscard]] pid_t author_of(pid_t thread) const;
  [[nodiscard]] bool has_paused() const { return Clock::now() - last_change_.load() > std::chrono::seconds(1); }
  [[nodiscard]] bool author_has_ended() const;
  void end();

  const Subtrees& subtrees_;
  Journaling& journal_;
  std::optional<pid_t> author_;  // of the step so far: the agent, or the program that it started
  std::set<pid_t> threads_;      // that have been found to belong to this step
  std::atomic<Clock::time_point> last_change_;
};

}  // namespace sbx
