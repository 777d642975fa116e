#pragma once

#include "monitor/audit/report.h"
#include "rules/policy.h"

namespace sbx::cli {

// What the model is told at the start: what it may do, and how to ask, look and undo.
std::string briefing_for(const Policy& policy);

// What the user is told at the end, without "sbx: ".
Strings lines_about_changes(const Policy& policy, const Outcome& outcome);
Strings lines_about_denials(const Outcome& outcome);

}  // namespace sbx::cli
