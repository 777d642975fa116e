#pragma once

#include "approval/patience.h"
#include "approval/question.h"
#include "base/environment.h"

namespace sbx {

// In a helper: asks `approval.command`. Only a program that prints an answer and then exits 0 has said yes.
Response ask_program(const Question& question, const Strings& command, const Environment& environment,
                     const Patience& patience);

}  // namespace sbx
