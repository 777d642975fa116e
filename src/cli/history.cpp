#include "cli/journal_client.h"
#include "cli/subcommands.h"

namespace sbx::cli {

int history(const Options& options) {
  if (!options.operands.empty()) throw Failure("history takes no operand", "`sbx diff STEP` shows one step");
  return make_journal_request(read_journal_request(journal::Request::Verb::history, options), options);
}

}  // namespace sbx::cli
