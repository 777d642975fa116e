#include "supervisor/denial_reporter.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <climits>

#include "base/path.h"
#include "rules/complaints.h"

namespace sbx {

void DenialReporter::report_unless_told(Denial denial) {
  if (!told_.contains(denial.target)) report(std::move(denial));
}

void DenialReporter::report(Denial denial, pid_t refused_thread) {
  constexpr size_t most_remembered = 256;
  if (told_.size() == most_remembered) told_.clear();
  told_.insert(denial.target);
  denial.target.resize(std::min<size_t>(denial.target.size(), PATH_MAX));
  if (denial.target.starts_with('/')) {
    last_name_ = base_name(denial.target);
    last_refused_ = refused_thread;
  }
  if (const Subtree& subtree = subtrees_.current(); subtree.is_nested_refusal(denial)) {
    subtree.owner().send(ToMonitor::denial, wire::encode(denial));
    // No flag of the outer sbx would help, so it only logs this.
    denial = {denial.operation, denial.target, "refused by a nested sandbox", {}, false, false, Denial::Subject::probe};
  }
  if (denial.notable) return send_and_wait(ToMonitor::denial, wire::encode(denial));
  monitor_.send(ToMonitor::denial, wire::encode(denial));
}

void DenialReporter::report_likely(const Denial& denial) const {
  const Subtree& subtree = subtrees_.current();
  (subtree.is_nested_refusal(denial) ? subtree.owner() : monitor_).send(ToMonitor::likely_denial, wire::encode(denial));
}

void DenialReporter::pass_on(std::string_view text, Line line) {
  if (is_warning(text) || !(reports_failure(text) || has_word(text, last_name_))) return;
  if (line == Line::whole) return send_and_wait(ToMonitor::complaint, text);
  monitor_.send(ToMonitor::complaint, text);
}

void DenialReporter::pass_on_start(std::string_view piece, pid_t thread) {
  if (thread != last_refused_ || !piece.ends_with(": ") || is_warning(piece)) return;
  last_refused_ = 0;
  send_and_wait(ToMonitor::complaint, last_name_);
}

void DenialReporter::send_and_wait(ToMonitor kind, std::string_view body) {
  std::array<int, 2> ends{-1, -1};
  if (caller_ != Caller::shell || waits_for_lines_.take() < 0 || ::pipe2(ends.data(), O_CLOEXEC) < 0) {
    monitor_.send(kind, body);
    return;
  }
  // The monitor closes the pipe once it has printed the line, which so comes before the command's own complaint.
  constexpr int patience_ms = 100;
  const Fd printed(ends[0]);
  monitor_.send(kind, body, {Fd(ends[1]).get()});
  pollfd closed{printed.get(), POLLIN, 0};
  ::poll(&closed, 1, patience_ms);
}

}  // namespace sbx
