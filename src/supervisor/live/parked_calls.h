#pragma once

#include <chrono>
#include <map>

#include "rules/trapped_calls.h"
#include "supervisor/live/later_policy.h"
#include "supervisor/turns.h"

namespace sbx {

// Under `--ask live` a refused call has changed nothing, so it can wait on a thread of its own while a person is asked.
// After a yes it is handled again, from the arguments that were copied the first time.
class ParkedCalls {
 public:
  ParkedCalls(Sandbox& sandbox, PolicyInbox& inbox, Turns& turns) : sandbox_(sandbox), inbox_(inbox), turns_(turns) {}

  // These are for a thread that is alone.
  // Gives the reply back, unless it is a refusal that a person could lift.
  Reply park(Call& call, Handler handler, Reply reply);
  void tidy();

 private:
  struct Question;
  struct Parked;
  // The mode, owner and times that a program gives a file belong to the change that was approved.
  struct LastChange {
    pid_t process = 0;
    RefusedChange approved;
    LaterPolicy wider;
    std::chrono::steady_clock::time_point until;
  };

  [[nodiscard]] bool is_worth_asking(Handler handler, const Reply& reply) const;
  [[nodiscard]] bool completes_last_change(const Parked& parked) const;
  bool ask(Parked& parked, const Strings& approved_flags);
  Reply wait(Parked& parked);
  std::optional<Reply> go_on(Parked& parked, Message answer);
  Reply handle_again(Parked& parked, const LaterPolicy* once = nullptr, const RefusedChange* approved = nullptr);
  Reply finish(const Parked& parked, Reply reply);

  Sandbox& sandbox_;
  PolicyInbox& inbox_;
  Turns& turns_;
  // By thread. A question outlasts a signal that restarts its call, as when the sandbox is stopped to show it.
  std::map<pid_t, std::shared_ptr<Question>> questions_;
  std::optional<LastChange> last_change_;
};

}  // namespace sbx
