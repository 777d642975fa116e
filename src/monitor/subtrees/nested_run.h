#pragma once

#include "monitor/launch.h"
#include "monitor/subtrees/call_relay.h"
#include "protocol/subtrees.h"

namespace sbx {

// An `sbx run` inside a sandbox. A second supervisor cannot be had, so the enclosing one is given the narrower policy
// for a subtree. This process keeps the timeout, the output caps, the report and any proxy of its own.
class NestedRun {
 public:
  // Throws Failure if `policy` takes something away that cannot be enforced in here.
  NestedRun(Policy policy, const Policy& outer, const Environment& outside);

  // False if the command can simply be run.
  [[nodiscard]] bool needs_monitor() const;
  [[nodiscard]] const Environment& environment() const { return environment_; }

  // For `launch`, with the environment above. This object must outlive the run.
  [[nodiscard]] Policy monitor_policy() const;
  [[nodiscard]] Starter starter();

 private:
  void plan(const Policy& outer);
  std::optional<Obstacle> start(Monitor& monitor, Attempt attempt);

  SubtreeRequest request_;
  bool is_narrower_ = false;
  bool makes_private_tmp_ = false;
  Environment environment_;
  Host host_;
  Plan plan_;
  Traits refused_ = 0, relayed_ = 0;
};

}  // namespace sbx
