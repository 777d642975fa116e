#pragma once

#include "plan/layout.h"
#include "plan/plan.h"

namespace sbx {

// One for each thing that this policy promises.
std::vector<Guarantee> list_guarantees(const Plan& plan, const Policy& policy, const Host& host, const Layout& layout);

}  // namespace sbx
