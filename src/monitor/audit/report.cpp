#include "monitor/audit/report.h"

#include <nlohmann/json.hpp>

#include "monitor/audit/json.h"

namespace sbx {

std::string report_json(const Outcome& outcome) {
  Json denials = Json::array();
  for (const auto& [denial, count] : outcome.denials.all()) {
    denials.push_back({{"operation", denial.operation},
                       {"target", denial.target},
                       {"rule", denial.rule},
                       {"allow_with", shell_line(denial.allow_with)},
                       {"count", count}});
  }
  const journal::Counts counts = outcome.step ? outcome.step->counts : journal::Counts{};
  const Json report = {{"version", 1},
                       {"exit_code", outcome.exit_code},
                       {"signal", outcome.signal != 0 ? Json(outcome.signal) : Json()},
                       {"timed_out", outcome.timed_out},
                       {"out_of_memory", outcome.out_of_memory},
                       {"output_truncated", outcome.output_truncated},
                       {"backend", outcome.backend},
                       {"duration_ms", outcome.duration_ms},
                       {"created_repositories", outcome.created_repositories},
                       {"step", outcome.step ? Json(outcome.step->number) : Json()},
                       {"changes", {{"made", counts.made}, {"changed", counts.changed}, {"deleted", counts.deleted}}},
                       {"denials", denials},
                       {"denials_not_listed", outcome.denials.dropped()}};
  return json_document(report);
}

}  // namespace sbx
