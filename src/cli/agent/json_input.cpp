#include "cli/agent/json_input.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"

namespace sbx::cli {

nlohmann::json parse_object(std::string_view text, const std::string& what) {
  using nlohmann::json;
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return json::object();
  constexpr int deepest = 128;  // a value is copied and compared by recursion
  const auto limit_depth = [&](int depth, json::parse_event_t /*event*/, json& /*value*/) {
    if (depth > deepest) throw Failure(what + " is nested deeper than " + std::to_string(deepest));
    return true;
  };
  json value = json::parse(text, limit_depth, false, true);
  if (!value.is_object()) throw Failure(what + " is not a JSON object");
  return value;
}

}  // namespace sbx::cli
