#pragma once

#include "base/fd.h"
#include "monitor/approval/deadline.h"
#include "monitor/approval/question.h"

// Asking at the terminal that the command runs on.
namespace sbx {

// The terminal, if a person started sbx at it: it is one of sbx's streams, and sbx or the sandbox is in its foreground.
// `supervisor` is the ancestor of the sandbox's processes, or 0 while there are none.
Fd shared_terminal(pid_t supervisor);

// In a helper. The sandbox is stopped meanwhile, so that it neither takes the answer nor draws over the question.
Response ask_at_terminal(const Question& question, int terminal, pid_t supervisor, const Deadline& deadline);

}  // namespace sbx
