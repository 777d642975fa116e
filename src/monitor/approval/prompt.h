#pragma once

#include <chrono>

#include "monitor/approval/deadline.h"
#include "monitor/approval/question.h"

namespace sbx {

// Asks at a terminal, whatever state it was left in. What is typed before the question shows, which is after `pause`,
// is thrown away. Nothing if no line came.
std::optional<Answer> prompt(const Question& question, int terminal, const Deadline& deadline,
                             std::chrono::milliseconds pause = {});

}  // namespace sbx
