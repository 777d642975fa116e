#pragma once

#include <set>

#include "base/channel.h"
#include "base/rate_limit.h"
#include "protocol/supervisor.h"
#include "rules/decide.h"

namespace sbx {

class DenialReporter {
 public:
  DenialReporter(const Channel& monitor, Caller caller) : monitor_(monitor), caller_(caller) {}

  void report(Denial denial);
  // For a read that a message suggests. The message may as well be about a change that has been refused.
  void report_unless_told(Denial denial);

 private:
  const Channel& monitor_;
  Caller caller_;
  std::set<std::string> told_;     // the latest targets
  RateLimit waits_for_lines_{10};  // a flood of denials must not hold up every other call
};

}  // namespace sbx
