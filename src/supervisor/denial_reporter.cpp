#include "supervisor/denial_reporter.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <climits>

namespace sbx {

void DenialReporter::report_unless_told(Denial denial) {
  if (!told_.contains(denial.target)) report(std::move(denial));
}

void DenialReporter::report(Denial denial) {
  constexpr size_t most_remembered = 256;
  if (told_.size() == most_remembered) told_.clear();
  told_.insert(denial.target);
  denial.target.resize(std::min<size_t>(denial.target.size(), PATH_MAX));
  std::array<int, 2> ends{-1, -1};
  if (caller_ != Caller::shell || waits_for_lines_.take() < 0 || ::pipe2(ends.data(), O_CLOEXEC) < 0) {
    monitor_.send(ToMonitor::denial, wire::encode(denial));
    return;
  }
  // The monitor closes the pipe once it has printed the line, which so comes before the command's own complaint.
  constexpr int patience_ms = 100;
  const Fd printed(ends[0]);
  monitor_.send(ToMonitor::denial, wire::encode(denial), {Fd(ends[1]).get()});
  pollfd closed{printed.get(), POLLIN, 0};
  ::poll(&closed, 1, patience_ms);
}

}  // namespace sbx
