#pragma once

#include <map>

#include "base/event_loop.h"
#include "monitor/grants/live_grants.h"
#include "monitor/live/deputy.h"
#include "monitor/missing_roots.h"
#include "monitor/steps.h"
#include "plan/plan.h"

namespace sbx {

// Makes a running sandbox follow another policy, for good or for one call. The supervisor decides by the new policy,
// a deputy makes the file calls that the supervisor cannot, and the sandbox's mounts are made to show what is granted.
class PolicyChanges {
 public:
  PolicyChanges(LiveGrants& grants, EventLoop& loop, Steps& steps, const MissingRoots& missing_roots);

  // The channel must outlive this object. `hear` takes one message from it, and is called in the midst of a change.
  void attach(pid_t supervisor, const Channel& channel, std::function<void()> hear, const Plan& plan);

  // How many policies the supervisor has been sent since its first.
  [[nodiscard]] uint64_t generation() const { return generation_; }
  // What the supervisor's messages are held to: it may tell of any path that it could write at some time.
  [[nodiscard]] const Policy& bounds() const { return bounds_ ? *bounds_ : grants_.policy(); }

  // A deputy with that policy, for these paths only and for a few seconds. Empty if none can be started.
  Channel lend(const Policy& wider, const Strings& paths);

 private:
  struct Started {
    Channel for_supervisor;
    pid_t pid = 0;
  };
  Strings follow(const Policy& policy);
  Started start_deputy(const Policy& policy, std::optional<Strings> paths);
  void dismiss_soon(pid_t deputy);
  [[nodiscard]] bool send_to_supervisor(const Channel& deputy, const Fd& commands_ruleset) const;
  [[nodiscard]] bool wait_for_confirmation(const Channel& confirmation) const;
  Strings mount_grants(const Policy& policy);
  [[nodiscard]] bool show(std::string path, Effect effect) const;

  LiveGrants& grants_;
  EventLoop& loop_;
  Steps& steps_;
  const MissingRoots& missing_roots_;
  pid_t supervisor_ = 0;
  const Channel* channel_ = nullptr;
  std::function<void()> hear_supervisor_;
  bool is_supervised_ = false;
  Supervision work_;
  uint32_t kept_capabilities_ = 0;

  uint64_t generation_ = 0;
  std::optional<Policy> bounds_;
  std::map<pid_t, Channel> lifelines_;  // a deputy exits when its own is closed
  pid_t deputy_ = 0;                    // of the policy in force
  std::map<std::string, Effect> mounted_;
  Strings last_sentences_;
};

}  // namespace sbx
