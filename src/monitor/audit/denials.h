#pragma once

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
  [[nodiscard]] bool has_target(const std::string& target) const;

  [[nodiscard]] const std::vector<CountedDenial>& all() const { return kept_; }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

  // Ten lines at most. After a command that succeeded, only the notable ones.
  void tell(bool command_failed) const;

 private:
  std::vector<CountedDenial> kept_;
  std::map<std::string, size_t> index_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
};

// Without "sbx: ".
std::string denial_line(const Denial& denial);

}  // namespace sbx
