#pragma once

#include "base/environment.h"
#include "rules/policy.h"

namespace sbx {

// Blanks out the values of secret variables, and what has the form of a secret: TOKEN=x, --password x, Bearer x, and
// the password in a URL. The policy and the environment must outlive it.
class Redactor {
 public:
  Redactor(const Policy& policy, const Environment& outside) : policy_(policy), outside_(outside) {}

  [[nodiscard]] Strings words(Strings words) const;
  [[nodiscard]] std::string text(const std::string& text) const { return words({text}).front(); }

 private:
  [[nodiscard]] bool is_masked(std::string_view name) const;

  const Policy& policy_;
  const Environment& outside_;
};

}  // namespace sbx
