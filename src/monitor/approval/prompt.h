#pragma once

#include <chrono>

#include "monitor/approval/deadline.h"
#include "monitor/approval/question.h"

namespace sbx {

struct PromptStyle {
  bool is_own_terminal = false;  // no sandbox shares it, so one key can answer; a bell rings too
  bool in_colour = false;
  std::chrono::milliseconds pause{};
};

// Asks at a terminal, whatever state it was left in. What is typed before the question shows, which is after the pause,
// is thrown away. Nothing if no answer came.
std::optional<Answer> prompt(const Question& question, int terminal, const Deadline& deadline,
                             const PromptStyle& style = {});

}  // namespace sbx
