#pragma once

#include <optional>

#include "base/environment.h"
#include "rules/decide.h"

namespace sbx {

// A command cannot tell a variable that sbx has dropped from one that was never set.
class DroppedVariables {
 public:
  // All must outlive it.
  DroppedVariables(const Policy& policy, const Environment& outside, const Environment& inside)
      : policy_(policy), outside_(outside), inside_(inside) {}

  // A denial for each that the text has as a whole word.
  std::vector<Denial> named_in(std::string_view text);

 private:
  [[nodiscard]] Denial denial_for(const std::string& name) const;

  const Policy& policy_;
  const Environment& outside_;
  const Environment& inside_;
  std::optional<std::vector<Denial>> all_;  // a run that goes well needs none
};

}  // namespace sbx
