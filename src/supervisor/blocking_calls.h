#pragma once

#include <atomic>

#include "supervisor/call.h"

namespace sbx {

// Runs the calls that can block, such as the open of a FIFO, away from the thread that answers all the others.
class BlockingCalls {
 public:
  void start(const Call& call, std::function<Reply()> work);

 private:
  std::atomic<int> running_ = 0;
};

}  // namespace sbx
