#pragma once

#include <string>

#include "base/channel.h"
#include "rules/policy.h"

namespace sbx {

// Serves `sbx history`, `sbx diff` or `sbx undo` for a command inside, and waits for that command as it goes, so this
// is for a helper. The command is shown only what the policy lets it read. An undo is carried out by the command
// itself, through the supervisor, so it can do nothing that any other command could not.
void serve_journal_request(const Policy& policy, const std::string& body, const Channel& client);

}  // namespace sbx
