#pragma once

#include <list>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/fd.h"
#include "monitor/head_and_tail.h"
#include "rules/policy.h"

namespace sbx {

// Under max_output or max_lines, the command writes to pipes, and the monitor passes on the head and tail of each.
// With neither, this does nothing.
class OutputCaps {
 public:
  OutputCaps(const ProcessPolicy& policy, EventLoop& loop);

  // In the monitor's child: makes the pipes its stdout and stderr.
  void redirect();

  // Writes the tails, once the command has ended, and tells whether anything was cut. Later output is dropped.
  bool finish();

  [[nodiscard]] bool is_active() const { return !streams_.empty(); }
  // The errno of a write that would have failed for the command itself, had it written to the stream. Else 0.
  [[nodiscard]] int error() const { return error_; }

 private:
  struct Stream {
    std::vector<int> numbers;  // both, if they lead to one place: two pipes would lose their order
    HeadAndTail cut;
    Fd source, inlet;
    std::string unsent;
    bool ends_a_line = true;
    bool is_finished = false;
    bool has_been_read = false;  // its reader got at least a byte
  };

  void add(std::vector<int> numbers, const ProcessPolicy& policy);
  void wait_for_input(Stream& stream);
  size_t read(Stream& stream);
  void write(Stream& stream);
  void record_error(const Stream& stream, int code);
  void hang_up(Stream& stream);
  bool finish(Stream& stream);

  EventLoop& loop_;
  std::list<Stream> streams_;
  std::string buffer_;
  int error_ = 0;
};

}  // namespace sbx
