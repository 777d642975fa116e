#pragma once

#include "monitor/approval/question.h"

namespace sbx {

// For a command that would run outside: fills in, from the workspace's journal, the files that sandboxes have changed
// and that it may run. Those that the command names come first, and then the latest.
void name_changed_files(Question& question, const Policy& policy);

}  // namespace sbx
