#pragma once

#include <chrono>

namespace sbx {

// So many of something in ten seconds.
class RateLimit {
 public:
  explicit RateLimit(int most) : most_(most) {}

  // What is left after this one: negative if it is one too many.
  int take() {
    const auto now = std::chrono::steady_clock::now();
    if (now >= renewal_) {
      renewal_ = now + std::chrono::seconds(10);
      left_ = most_;
    }
    return --left_;
  }

 private:
  int most_, left_ = 0;
  std::chrono::steady_clock::time_point renewal_;
};

}  // namespace sbx
