#pragma once

#include "base/environment.h"
#include "monitor/approval/deadline.h"
#include "monitor/approval/question.h"

namespace sbx {

// In a helper: asks `approval.command`. Only a program that prints an answer and then exits 0 has said yes.
Response ask_program(const Question& question, const Strings& command, const Environment& environment,
                     const Deadline& deadline);

}  // namespace sbx
