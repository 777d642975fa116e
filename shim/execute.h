#pragma once

#include "base/text.h"
#include "shim/confine.h"

namespace sbx::shim {

std::string describe(const Applied& failed);

// Looks the program up in the PATH of `environment`. If it cannot run, says why and exits 126 or 127.
[[noreturn]] void execute(Strings command, Strings environment);

}  // namespace sbx::shim
