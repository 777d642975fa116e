#pragma once

#include <atomic>
#include <mutex>

#include "supervisor/sandbox.h"

namespace sbx {

// A policy with the deputy that makes the file calls for it. The first policy needs none.
struct LaterPolicy {
  std::shared_ptr<const Policy> policy;
  std::shared_ptr<Channel> deputy;
  std::shared_ptr<Fd> commands_ruleset;  // under `sbx agent`, for the programs that it starts from now on
};

// Nothing if the deputy has gone.
std::optional<LaterPolicy> receive_from_deputy(Fd channel);

// By a thread that is alone, between two calls. Returns the one that was in force.
LaterPolicy put_in_force(Sandbox& sandbox, LaterPolicy later);

// The monitor's latest policy waits here for the next call. Leaving it takes no turn among the calls, since one of
// those may be waiting for the monitor.
class PolicyInbox {
 public:
  void leave(LaterPolicy later, uint64_t generation);
  [[nodiscard]] bool has_news() const { return latest_ != in_force_; }
  // Before each call, by a thread that is alone.
  void adopt(Sandbox& sandbox);
  [[nodiscard]] uint64_t generation() const { return in_force_; }

 private:
  std::mutex mutex_;
  LaterPolicy waiting_;
  std::atomic<uint64_t> latest_ = 0;
  uint64_t in_force_ = 0;
};

}  // namespace sbx
