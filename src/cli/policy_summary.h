#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "rules/policy.h"

// A policy in words, for `sbx explain`.
namespace sbx::cli {

struct SummaryRow {
  std::string label;
  Strings items;
  std::string origin;
};

struct SummarySection {
  std::string title;
  std::vector<SummaryRow> rows;
};

std::string effect_word(Effect effect);

// The file rules that no other rule on the same path replaces.
std::vector<const FileRule*> effective_rules(const Policy& policy);

// What the agent's own process has beyond its commands. Empty if there is no agent.
std::vector<const FileRule*> agents_own_grants(const Policy& policy);

// Unless `in_full`, it folds the long built-in lists and leaves out what cannot matter.
std::vector<SummarySection> summarise(const Policy& policy, const Environment& environment, bool in_full);

// Wrapped to the width, and safe for a terminal.
std::string lay_out(const std::vector<SummarySection>& sections, size_t width);

}  // namespace sbx::cli
