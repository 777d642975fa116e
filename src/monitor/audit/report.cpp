#include "monitor/audit/report.h"

#include <nlohmann/json.hpp>

namespace sbx {

std::string report_json(const Outcome& outcome) {
  using Json = nlohmann::ordered_json;
  Json repositories = Json::array();
  for (const std::string& path : outcome.created_repositories) repositories.push_back(valid_utf8(path));
  Json denials = Json::array();
  for (const auto& [denial, count] : outcome.denials.all()) {
    denials.push_back({{"operation", denial.operation},
                       {"target", valid_utf8(denial.target)},
                       {"rule", valid_utf8(denial.rule)},
                       {"allow_with", shell_line(denial.allow_with)},
                       {"count", count}});
  }
  const Json report = {{"version", 1},
                       {"exit_code", outcome.exit_code},
                       {"signal", outcome.signal != 0 ? Json(outcome.signal) : Json()},
                       {"timed_out", outcome.timed_out},
                       {"out_of_memory", outcome.out_of_memory},
                       {"output_truncated", outcome.output_truncated},
                       {"backend", outcome.backend},
                       {"duration_ms", outcome.duration_ms},
                       {"created_repositories", repositories},
                       {"denials", denials},
                       {"denials_not_listed", outcome.denials.dropped()}};
  return report.dump(2, ' ', true) + '\n';
}

}  // namespace sbx
