#pragma once

#include <sys/resource.h>

#include <deque>
#include <mutex>

#include "supervisor/sandbox.h"
#include "supervisor/waits.h"

namespace sbx {

// Answers the command's trapped calls, one at a time, so that nothing in this sandbox changes between a decision
// and the act. It must live until the process exits.
class Supervisor {
 public:
  Supervisor(const Policy& policy, Surroundings around, const Channel& monitor)
      : sandbox_(policy, std::move(around), monitor) {}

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
  Reply decide_and_act(Call& call);
  void answer_all();
  bool has_spare_descriptors();
  Errno refuse_for_lack_of_descriptors();

  Fd listener_;
  Call::Manner manner_ = signals_end_waits() ? Call::Manner::careful : Call::Manner::quick;
  rlim_t most_descriptors_ = 0;
  rlim_t unchecked_calls_ = 0;
  std::timed_mutex busy_;
  Sandbox sandbox_;
  Waits waits_;
  std::deque<Undelivered> undelivered_;
  std::array<std::shared_ptr<ThreadFiles>, 16> threads_;  // the latest callers
};

}  // namespace sbx
