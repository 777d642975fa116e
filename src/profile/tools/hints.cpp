#include "profile/tools/hints.h"

#include "profile/tools/tools.h"

namespace sbx {

std::vector<Denial> hints_for(std::string_view message, const ToolPolicy& tools) {
  std::vector<Denial> denials;
  for (const Tool* tool : known_tools(tools)) {
    for (const Tool::Hint& hint : tool->hints) {
      if (message.find(hint.error) == std::string_view::npos) continue;
      denials.push_back({.operation = "use", .target = hint.refused, .rule = hint.advice});
    }
  }
  return denials;
}

}  // namespace sbx
