#pragma once

#include "profile/grants/policy_source.h"

// No grant passes a ceiling, a project's own restrictions or a --deny.
namespace sbx {

struct BuiltPolicy {
  Policy policy;
  Grants grants;  // those that it has
  std::vector<RefusedGrant> refused;
  Strings notices;
};

// Builds a policy with those of the grants that may be had. Throws Failure only if it cannot be built with none.
BuiltPolicy build_with_grants(const PolicySource& source, const Grants& grants, const BuildContext& context);

}  // namespace sbx
