#pragma once

#include "base/confinement.h"
#include "rules/traits.h"

namespace sbx {

Filter compile_filter(Traits traits);

// The same program, compiled when sbx was built if the traits are among the usual ones.
Filter filter_for(Traits traits);

// The calls that the supervisor itself may make. supervisor_filter is the same, compiled when sbx was built.
Filter compile_supervisor_filter();
Filter supervisor_filter();

}  // namespace sbx
