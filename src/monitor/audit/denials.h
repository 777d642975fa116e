#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "rules/decide.h"

namespace sbx {

struct CountedDenial {
  Denial denial;
  uint64_t count = 0;
};

// The distinct denials of a run, in the order in which they came. A flood cannot grow it past a bound.
class Denials {
 public:
  // True if it is new and was kept.
  bool add(Denial denial);
  // Whether add() would keep it.
  [[nodiscard]] bool is_news(const Denial& denial) const;
  [[nodiscard]] bool has_target(const std::string& target) const;
  [[nodiscard]] bool any_named_in(std::string_view text) const;

  [[nodiscard]] const std::vector<CountedDenial>& all() const { return kept_; }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

  // Most refusals are of something that a program tries and does without. One is *felt* once there is a sign that it
  // did harm. Each of these returns the denials that were not felt before.
  std::vector<Denial> feel_last();
  std::vector<Denial> feel_all();
  // The recent denials that this line of a program's error messages may be about.
  std::vector<Denial> feel_causes_of(std::string_view complaint);
  [[nodiscard]] bool was_felt(size_t index) const { return states_.at(index).is_felt; }

  enum class Telling : uint8_t {
    notable,  // after a success
    first,    // after a failure
    every,    // under --trace; the others stop at ten lines
  };
  void tell(Telling telling) const;

 private:
  struct State {
    std::chrono::steady_clock::time_point last_seen;
    bool is_felt = false;
  };
  void feel(size_t index, std::vector<Denial>& felt);

  std::vector<CountedDenial> kept_;
  std::vector<State> states_;  // of each that is kept
  std::map<std::string, size_t> index_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
};

// For a sandbox that nobody wants to start again: makes the flags those of `sbx allow`, if it takes them.
void propose_sbx_allow(Denial& denial);

// Without "sbx: ". It proposes no flag for a credential: only a person who is asked gets to see that.
std::string denial_line(const Denial& denial);

}  // namespace sbx
