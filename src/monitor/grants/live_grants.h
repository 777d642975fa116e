#pragma once

#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "monitor/grants/grant_list.h"
#include "monitor/grants/grant_setup.h"

namespace sbx {

// The policy of a running sandbox, as grants change it. Flags are those of `sbx allow`, as a denial proposes them: each
// path is absolute and has no link on the way. Under a launch, a grant holds for all its shells.
class LiveGrants {
 public:
  // Makes a part of the running sandbox follow the new policy. Returns a sentence for each thing that it cannot take.
  using Listener = std::function<Strings(const Policy&)>;

  struct Preview {
    std::optional<Policy> policy;
    std::string why_not;  // if there is none
  };

  LiveGrants(Policy policy, GrantSetup setup);
  LiveGrants(const LiveGrants&) = delete;
  LiveGrants& operator=(const LiveGrants&) = delete;

  // Always the same object, but a change replaces its rules: a FileTree of it is good only until then.
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Policy& first_policy() const { return first_ ? *first_ : policy_; }
  [[nodiscard]] const Grants& grants() const { return grants_; }
  [[nodiscard]] const GrantSetup& setup() const { return setup_; }
  [[nodiscard]] bool can_save() const;

  // Listeners are called in order, once policy() has changed.
  void on_change(Listener listener) { listeners_.push_back(std::move(listener)); }

  // The sandbox may change these without a grant, so no program outside may trust them.
  void taint(const Strings& paths);

  // The policy that add() would give. Nothing changes.
  [[nodiscard]] Preview preview(const Strings& flags) const;

  // These return the listeners' sentences. They throw Failure if one of the grants cannot be had, and then add none.
  Strings add(const Strings& flags);
  Strings save(const Strings& flags);    // adds them, and keeps them for later runs in this workspace
  Strings revoke(const Strings& flags);  // leaves the saved file alone
  Strings catch_up();                    // with the launch's other shells

  // From now on, plans again every two seconds, for the sake of safeguards.h.
  void keep_current(EventLoop& loop) { replan_after(std::chrono::seconds(2), loop); }

 private:
  void replan_after(std::chrono::milliseconds pause, EventLoop& loop);
  struct Change;
  [[nodiscard]] Change change_to(const Grants& grants) const;
  [[nodiscard]] Change change_adding(const Grants& added) const;
  [[nodiscard]] Change change_by_now() const;
  Strings apply(Change change);

  Policy policy_;
  std::optional<Policy> first_;  // from the first change on
  GrantSetup setup_;
  Grants grants_;
  GrantList list_;
  std::vector<Listener> listeners_;
  bool has_warned_ = false;
};

}  // namespace sbx
