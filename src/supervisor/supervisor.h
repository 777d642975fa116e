#pragma once

#include <sys/resource.h>

#include <deque>
#include <mutex>

#include "rules/trapped_calls.h"
#include "supervisor/blocking_calls.h"
#include "supervisor/live/parked_calls.h"
#include "supervisor/sandbox.h"
#include "supervisor/turns.h"
#include "supervisor/workers.h"

namespace sbx {

// Answers the command's trapped calls. Ordinary changes to different paths run side by side. Every other call runs
// alone, so that nothing in this sandbox changes between a decision and the act. It must live until the process exits.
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
  void take_policy(LaterPolicy later, uint64_t generation) { inbox_.leave(std::move(later), generation); }
  // To be called when arrivals() is readable.
  void drop_connected_sockets();
  [[nodiscard]] int arrivals() const { return sandbox_.sockets.arrivals(); }

 private:
  struct Undelivered {
    Call call;
    Reply reply;
  };
  void answer(seccomp_notif& notice, Workers::Callers callers);
  void answer_alone(const seccomp_notif& notice, const TrappedCall* trap);
  bool answer_beside_others(const seccomp_notif& notice, Handler handler);
  std::optional<Reply> handle_beside_others(Call& call, Handler handler);
  void deliver(Call& call, Reply& reply);
  Reply handle(Call& call, const TrappedCall* trap);
  [[nodiscard]] unsigned most_threads() const;
  bool is_short_of_descriptors();
  bool has_spare_descriptors();

  Fd listener_;
  Call::Manner manner_;
  std::vector<TrappedCall> traps_;
  rlim_t most_descriptors_ = 0;
  std::atomic<rlim_t> unchecked_calls_ = 0;
  Turns busy_;
  Sandbox sandbox_;
  PolicyInbox inbox_;
  ParkedCalls parked_calls_{sandbox_, inbox_, busy_};
  BlockingCalls blocking_calls_;
  std::deque<Undelivered> undelivered_;
  ThreadFilesCache callers_;
  std::optional<Workers> workers_;
};

}  // namespace sbx
