#pragma once

#include "base/channel.h"
#include "base/environment.h"
#include "monitor/approval/question.h"

namespace sbx {

// A command that has been approved to run outside, with all that was checked held open.
struct Escalation {
  Question question;
  Environment environment;
  Fd directory;
  std::vector<Fd> streams;
};

// In a helper: runs it, relays the client's signals and reports its end. It is ended if the client leaves.
void run_escalated(const Escalation& escalation, const Channel& client, Background background);

}  // namespace sbx
