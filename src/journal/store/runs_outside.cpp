#include "journal/store/runs_outside.h"

#include <string>
#include <vector>

#include "base/path.h"
#include "base/text.h"

namespace sbx::journal {
namespace {

struct RunPattern {
  std::string_view kind;
  std::string pattern;
  bool is_name = false;  // else it is matched against the whole path
};

std::vector<RunPattern> read_run_patterns() {
  constexpr std::string_view text =
#include "runs_outside.inc"
      ;
  std::vector<RunPattern> patterns;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with('#')) continue;
    const size_t colon = line.find(':');
    for (const std::string_view end : split(line.substr(colon + 1), ' ')) {
      const bool is_name = !contains(end, '/');
      patterns.push_back({line.substr(0, colon), (is_name ? "" : "*/") + std::string(end), is_name});
    }
  }
  return patterns;
}

}  // namespace

std::string_view runs_outside_as(std::string_view path) {
  static const std::vector<RunPattern> patterns = read_run_patterns();
  for (const RunPattern& one : patterns) {
    if (matches_wildcard(one.pattern, one.is_name ? base_name(path) : path)) return one.kind;
  }
  return {};
}

}  // namespace sbx::journal
