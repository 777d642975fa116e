#include "base/failure.h"
#include "base/query.h"
#include "cli/subcommands.h"
#include "profile/options.h"

namespace sbx::cli {

int status(const Strings& arguments) {
  const std::optional<Options> options =
      parse_options({.synopsis = "sbx status",
                     .description = "Exit 0 inside a sandbox and 1 outside. The kernel is asked, never a variable.",
                     .takes_policy = false},
                    arguments);
  if (!options) return 0;
  if (!options->operands.empty()) throw Failure("status takes no arguments");
  const bool confined = is_confined();
  print(confined ? "confined\n" : "not confined\n");
  return confined ? 0 : 1;
}

}  // namespace sbx::cli
