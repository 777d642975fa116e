#pragma once

#include <set>

#include "base/channel.h"
#include "base/rate_limit.h"
#include "protocol/supervisor.h"
#include "rules/decide.h"
#include "supervisor/subtrees.h"

namespace sbx {

class DenialReporter {
 public:
  DenialReporter(const Channel& monitor, Caller caller, const Subtrees& subtrees)
      : monitor_(monitor), caller_(caller), subtrees_(subtrees) {}

  void report(Denial denial, pid_t refused_thread = 0);
  // For a read that a message suggests. The message may as well be about a change that has been refused.
  void report_unless_told(Denial denial);
  // For one that counts only if the command fails.
  void report_likely(const Denial& denial) const;

  // Passes on a line that a program is writing to descriptor 2, if it may be about a refusal.
  enum class Line : uint8_t { whole, begun_earlier };
  void pass_on(std::string_view text, Line line);
  // For the first piece of a line. One such as "touch: ", from the thread that was just refused, starts a complaint.
  void pass_on_start(std::string_view piece, pid_t thread);

 private:
  void send_and_wait(ToMonitor kind, std::string_view body);

  const Channel& monitor_;
  Caller caller_;
  const Subtrees& subtrees_;
  std::set<std::string> told_;  // the latest targets
  std::string last_name_;       // of the last of them
  pid_t last_refused_ = 0;
  RateLimit waits_for_lines_{50};  // a flood of denials must not hold up every other call
};

}  // namespace sbx
