#pragma once

#include <optional>
#include <string>

#include "journal/store/step.h"
#include "monitor/audit/denials.h"

namespace sbx {

// How a run went.
struct Outcome {
  int exit_code = 0;
  int signal = 0;  // that ended the command, or 0
  bool timed_out = false;
  bool out_of_memory = false;
  bool may_be_repeated = false;  // it ended by itself, and nothing of it runs on
  bool output_truncated = false;
  std::string backend;
  uint64_t duration_ms = 0;
  Strings created_repositories;
  std::optional<journal::Step> step;  // the last one, if anything was changed
  std::vector<uint64_t> steps;        // the numbers of all
  Denials denials;
};

// What --report holds.
std::string report_json(const Outcome& outcome);

}  // namespace sbx
