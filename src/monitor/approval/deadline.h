#pragma once

#include <poll.h>

#include <chrono>
#include <string_view>

namespace sbx {

// How long an answer is waited for: until the time is up, or until the asker hangs up.
class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  // `asker` is a descriptor that becomes readable when the question is withdrawn.
  Deadline(int asker, Clock::time_point end) : asker_(asker), end_(end) {}

  // False if the time ran out first.
  [[nodiscard]] bool wait_for(int descriptor, short events = POLLIN) const;
  [[nodiscard]] bool write(int descriptor, std::string_view bytes) const;
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] Deadline at_most(std::chrono::milliseconds time) const {
    return {asker_, std::min(end_, Clock::now() + time)};
  }

 private:
  int asker_;
  Clock::time_point end_;
};

constexpr std::string_view no_answer_in_time = "no answer came in time";

}  // namespace sbx
