#pragma once

#include <functional>

#include "journal/commands/request.h"
#include "profile/options.h"

// What `sbx history`, `sbx diff` and `sbx undo` share.
namespace sbx::cli {

// Reads `[STEP] [--since STEP] [-- PATH...]`. Throws Failure.
journal::Request read_journal_request(journal::Request::Verb verb, const Options& options);

// Here, or through the monitor if this is a sandbox. Returns the exit status. Throws Failure.
int make_journal_request(const journal::Request& request, const Options& options,
                         const std::function<void(std::string_view)>& output = print);

}  // namespace sbx::cli
