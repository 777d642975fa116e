#include "monitor/audit/dropped_variables.h"

#include "profile/environment_filter.h"
#include "rules/complaints.h"

namespace sbx {

Denial DroppedVariables::denial_for(const std::string& name) const {
  const bool is_secret = looks_secret(name, value_of(outside_, name));
  Denial denial{.operation = "env",
                .target = name,
                .rule = is_secret ? "it looks like a secret" : "the policy does not pass it on",
                .sensitive = is_secret};
  Policy passing{.network = policy_.network, .environment = policy_.environment};
  passing.environment.pass.push_back(name);
  if (!contains(dropped_variables(passing, outside_), name)) denial.allow_with = {"--env", name};
  return denial;
}

std::vector<Denial> DroppedVariables::named_in(std::string_view text) {
  constexpr size_t shortest_name = 4;  // such as _ and ENV turn up in messages by chance
  if (!all_) {
    all_.emplace();
    for (const std::string& name : dropped_variables(policy_, outside_)) {
      // Inside, a masked secret has a stand-in, and a tool's variable a value of sbx's own.
      if (name.size() >= shortest_name && !inside_.contains(name)) all_->push_back(denial_for(name));
    }
  }
  std::vector<Denial> named;
  for (const Denial& denial : *all_) {
    if (has_word(text, denial.target)) named.push_back(denial);
  }
  return named;
}

}  // namespace sbx
