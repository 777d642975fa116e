#pragma once

#include "base/confinement.h"
#include "rules/traits.h"

namespace sbx {

Filter compile_filter(Traits traits);

// The same program, compiled when sbx was built if the traits are among the usual ones.
Filter filter_for(Traits traits);

// For a subtree, on top of the sandbox's filter. It refuses what `refused` takes away, and gives the calls that the
// traps in `relayed` add to a tracer.
Filter compile_subtree_filter(Traits refused, Traits relayed);

// The calls that the supervisor itself may make. supervisor_filter is the same, compiled when sbx was built.
enum class SupervisorRole : uint8_t { plain, agent };
Filter compile_supervisor_filter(SupervisorRole role = SupervisorRole::plain);
Filter supervisor_filter();

}  // namespace sbx
