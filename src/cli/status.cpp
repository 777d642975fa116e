#include "base/failure.h"
#include "base/query.h"
#include "cli/subcommands.h"
#include "profile/options.h"

namespace sbx::cli {

int status(const Options& options) {
  if (!options.operands.empty()) throw Failure("status takes no arguments");
  const bool confined = is_confined();
  print(confined ? "confined\n" : "not confined\n");
  return confined ? 0 : 1;
}

}  // namespace sbx::cli
