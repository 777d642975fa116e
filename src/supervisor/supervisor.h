#pragma once

#include <sys/resource.h>

#include <deque>
#include <mutex>

#include "rules/trapped_calls.h"
#include "supervisor/blocking_calls.h"
#include "supervisor/sandbox.h"

namespace sbx {

// Answers the command's trapped calls, one at a time, so that nothing in this sandbox changes between a decision
// and the act. It must live until the process exits.
class Supervisor {
 public:
  Supervisor(std::shared_ptr<const Policy> policy, Resources resources, const Channel& monitor, Call::Manner manner)
      : manner_(manner),
        traps_(trapped_calls(resources.work.traits)),
        sandbox_(std::move(policy), std::move(resources), monitor) {}

  // Starts the thread that answers. It inherits the caller's signal mask, which must block everything.
  void serve(Fd listener);

  // These are for another thread. The first is for now and then, the last for when the sandbox is empty.
  void tidy();
  void report();
  void clean_up();
  // To be called when arrivals() is readable.
  void drop_connected_sockets();
  [[nodiscard]] int arrivals() const { return sandbox_.sockets.arrivals(); }

 private:
  struct Undelivered {
    Call call;
    Reply reply;
  };
  void answer(seccomp_notif& notice);
  Reply handle(Call& call, const TrappedCall* trap);
  void answer_all();
  bool has_spare_descriptors();

  Fd listener_;
  Call::Manner manner_;
  std::vector<TrappedCall> traps_;
  rlim_t most_descriptors_ = 0;
  rlim_t unchecked_calls_ = 0;
  std::timed_mutex busy_;
  Sandbox sandbox_;
  BlockingCalls blocking_calls_;
  std::deque<Undelivered> undelivered_;
  std::array<std::shared_ptr<ThreadFiles>, 16> threads_;  // the latest callers
};

}  // namespace sbx
