#pragma once

#include "profile/options.h"

namespace sbx::shim {

// Inline, since sbx-shim links none of the code that reads profiles.
inline Usage shim_usage() {
  return {.name = "sbx-shim",
          .synopsis = "sbx-shim [--read PATH]... [--write PATH]... [--net] -- CMD [ARG...]",
          .description =
              "Run CMD in this process, with only the listed paths and the harmless devices.\n"
              "This is weaker than `sbx run`: nothing inside a writable path is protected, the mode, owner and times "
              "of the\nuser's other files can be changed, and the environment is passed on whole.",
          .flags = {{"read", "PATH", "Allow reading and running what is under PATH", any_file()},
                    {"write", "PATH", "Allow changing it too", any_file()},
                    {"net", "", "Allow IP networking"}},
          .operands = any_command()};
}

}  // namespace sbx::shim
