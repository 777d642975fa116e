#pragma once

#include "audit/report.h"
#include "base/fd.h"

// The file of --report. Both throw Failure.
namespace sbx {

// It is opened before the command starts, so the command cannot steer where it is written. Nor can a link that an
// earlier command left under its name. Empty for an empty path.
Fd open_report(const std::string& path);

void write_report(int file, const Outcome& outcome);

}  // namespace sbx
