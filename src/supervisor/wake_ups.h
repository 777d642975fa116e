#pragma once

#include <array>
#include <cstdint>

namespace sbx {

// The kernel can wake the supervisor and its caller on each other's core. That saves a single caller a third of its
// wait, but it piles the threads of a program such as ripgrep onto one core. So it is on unless callers take turns.
class WakeUps {
 public:
  explicit WakeUps(int listener) : listener_(listener) { share_a_core(true); }

  void count(uint32_t caller);

 private:
  void share_a_core(bool wanted);

  int listener_;
  std::array<uint32_t, 32> recent_{};  // by id
  uint32_t last_ = 0;
  int returns_ = 0;  // changes in a row to a recent caller. A shell and its next command make only one
  int streak_ = 0;   // calls since the last change
  bool shares_ = false;
};

}  // namespace sbx
