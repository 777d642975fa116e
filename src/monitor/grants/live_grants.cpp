#include "monitor/grants/live_grants.h"

#include <algorithm>

#include "monitor/grants/control_socket.h"
#include "profile/grants/regrant.h"
#include "profile/grants/safeguards.h"
#include "profile/grants/saved_grants.h"

namespace sbx {

struct LiveGrants::Change : BuiltPolicy {};

LiveGrants::LiveGrants(Policy policy, GrantSetup setup)
    : policy_(std::move(policy)),
      setup_(std::move(setup)),
      grants_(setup_.source ? setup_.source->grants : Grants()),
      list_(grants_, setup_.shared_file) {}

bool LiveGrants::can_save() const {
  return setup_.source && setup_.source->takes_saved_grants && !policy_.places.config.empty();
}

LiveGrants::Change LiveGrants::change_to(const Grants& grants) const {
  if (!setup_.source) throw Failure("this sandbox takes no grants while it runs");
  return {regrant(first_policy(), *setup_.source, grants, SandboxState::running)};
}

LiveGrants::Change LiveGrants::change_adding(const Grants& added) const {
  if (added.empty()) throw Failure("no grant was given");
  GrantList wanted(list_.read());
  wanted.add(added);
  Change change = change_to(wanted.read());
  for (const auto& [grant, reason] : change.refused) {
    if (contains(added, grant)) throw Failure("cannot grant " + shell_line(grant.words()) + ": " + reason);
  }
  return change;
}

Strings LiveGrants::apply(Change change) {
  // What the sandbox has written stays its work after the grant has gone, so no program outside may trust it.
  Strings& tainted = change.policy.places.tainted;
  Strings roots = policy_.places.tainted;
  for (const UserGrant& grant : grants_) {
    if (grant.kind == UserGrant::Kind::write && !contains(change.grants, grant)) roots.push_back(grant.value);
  }
  std::ranges::copy_if(roots, std::back_inserter(tainted), [&](const auto& root) { return !contains(tainted, root); });

  grants_ = std::move(change.grants);
  if (wire::encode(change.policy) == wire::encode(policy_)) return {};
  if (!first_) first_ = policy_;
  policy_ = std::move(change.policy);
  Strings sentences;
  for (const Listener& listener : listeners_) std::ranges::move(listener(policy_), std::back_inserter(sentences));
  return sentences;
}

void LiveGrants::taint(const Strings& paths) {
  Strings& tainted = policy_.places.tainted;
  std::ranges::copy_if(paths, std::back_inserter(tainted), [&](const auto& path) { return !contains(tainted, path); });
}

LiveGrants::Preview LiveGrants::preview(const Strings& flags) const {
  try {
    return {change_adding(read_grants(flags)).policy};
  } catch (const Failure& failure) {
    return {.why_not = failure.what()};
  }
}

Strings LiveGrants::add(const Strings& flags) {
  const Grants added = read_grants(flags);
  Change change = change_adding(added);
  const bool is_news = wire::encode(change.grants) != wire::encode(list_.read());
  if (is_news) list_.add(added);
  if (is_news && setup_.launch != 0) wake_sandboxes(policy_.files.workspace, policy_.places);
  return apply(std::move(change));
}

Strings LiveGrants::save(const Strings& flags) {
  if (!can_save()) throw Failure("the profile " + policy_.profile + " takes no saved grants");
  const Grants added = read_grants(flags);
  std::ignore = change_adding(added);
  save_grants(added, policy_.files.workspace, policy_.places);
  return add(flags);
}

Strings LiveGrants::revoke(const Strings& flags) {
  list_.remove(read_grants(flags));
  return catch_up();
}

Strings LiveGrants::catch_up() {
  const Grants wanted = list_.read();
  if (wire::encode(wanted) == wire::encode(grants_)) return {};
  return apply(change_to(wanted));
}

LiveGrants::Change LiveGrants::change_by_now() const {
  try {
    return change_to(list_.read());
  } catch (const Failure&) {
    // The grants cannot be checked again, but the safeguards do not depend on that.
    Change change{{policy_, grants_}};
    add_safeguards(change.policy, *setup_.source);
    return change;
  }
}

void LiveGrants::replan_after(std::chrono::milliseconds pause, EventLoop& loop) {
  if (!setup_.source) return;
  loop.after(pause, [this, &loop] {
    const auto began = EventLoop::Clock::now();
    try {
      apply(change_by_now());
    } catch (const Failure& failure) {
      if (!std::exchange(has_warned_, true))
        say(std::string("cannot look for new secrets and hooks: ") + failure.what());
    }
    constexpr int rest_per_work = 100;  // where planning is slow, as on a network file system
    const auto rest = std::chrono::ceil<std::chrono::milliseconds>(rest_per_work * (EventLoop::Clock::now() - began));
    replan_after(std::clamp<std::chrono::milliseconds>(rest, std::chrono::seconds(2), std::chrono::seconds(10)), loop);
  });
}

}  // namespace sbx
