#pragma once

#include <optional>

#include "base/environment.h"
#include "rules/decide.h"

namespace sbx {

// Whoever is told a flag will use it. So no denial proposes the root, the home, a folder of other projects or a store
// of keys, even where nothing less would allow the access.
class AdviceFilter {
 public:
  // Both must outlive it.
  AdviceFilter(const Policy& policy, const Environment& outside) : policy_(policy), outside_(outside) {}

  // Takes all flags out if one of them is too wide, and says so in the rule.
  void apply(Denial& denial);

 private:
  [[nodiscard]] std::string_view breadth_of(const std::string& path, bool writes) const;
  bool is_credential(const std::string& path);

  const Policy& policy_;
  const Environment& outside_;
  std::optional<Strings> credentials_;  // most runs need none
};

}  // namespace sbx
