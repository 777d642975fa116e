#pragma once

#include "base/fd.h"
#include "monitor/audit/report.h"
#include "rules/policy.h"

// The file of --report. Both throw Failure.
namespace sbx {

// It is opened before the command starts, so the command cannot steer where it is written. Nor can a link that an
// earlier command left on the way to it. Empty for an empty path.
Fd open_report(const std::string& path, const Policy& policy);

// So that the command cannot put a report of its own in its place.
void protect_report(int file, Policy& policy);

void write_report(int file, const Outcome& outcome);

}  // namespace sbx
