#include "cli/journal_client.h"
#include "cli/subcommands.h"

namespace sbx::cli {

int undo(const Options& options) {
  return make_journal_request(read_journal_request(journal::Request::Verb::undo, options), options);
}

}  // namespace sbx::cli
