#pragma once

#include "profile/options.h"

// The parts of the manual pages that follow the code, in roff.
namespace sbx::manual {

std::string flags_in_roff(const std::vector<Flag>& flags);
std::string groups_in_roff(const std::vector<FlagGroup>& groups);
std::string subcommands_in_roff(const Usage& program);

}  // namespace sbx::manual
