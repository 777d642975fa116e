#pragma once

#include "plan/layout.h"
#include "rules/supervision.h"

namespace sbx {

// The command's Landlock rules, its filter and its namespaces stay as they were made for the first policy. Returns a
// sentence for each thing in `wanted` that they keep from holding.
Strings what_fixed_walls_prevent(const Policy& first, const Supervision& work, const Policy& wanted);

}  // namespace sbx
