// Each wall by itself, where in a run another would hide its loss.
#include <gtest/gtest.h>

#include <algorithm>

#include "plan/plan.h"

namespace sbx {
namespace {

constexpr uint64_t tcp_rights = 3;

Host landlock_only() {
  return {
      .landlock = {.abi = 9, .handles = {.files = 2 * landlock::resolve_unix - 1, .network = tcp_rights, .scopes = 3}},
      .why_no_namespaces = "refused"};
}

Host with_namespaces() { return {.landlock = landlock_only().landlock}; }

Policy reading_everything() {
  return {.files = {.workspace = "/usr", .rules = {{.path = "/", .effect = Effect::read}}}};
}

bool is_granted(const Policy& policy, const Host& host, const std::string& path, uint64_t rights) {
  return std::ranges::any_of(command_ruleset(make_plan(policy, host), policy, host).grants, [&](const Grant& grant) {
    const bool takes_it = grant.entries.empty() ? grant.path == path || grant.path == "/"
                                                : grant.path == "/" && contains(grant.entries, path.substr(1));
    return takes_it && (grant.rights & rights) != 0;
  });
}

TEST(Walls, LandlockClosesTheHostsSocketsToo) {
  const Host host = landlock_only();
  Policy policy = reading_everything();
  const auto handled = [&] { return command_ruleset(make_plan(policy, host), policy, host).handled; };
  EXPECT_EQ(handled().network, tcp_rights);
  policy.network.enabled = true;
  EXPECT_EQ(handled().network, 0U);
  EXPECT_NE(handled().files & landlock::resolve_unix, 0U);
}

TEST(Walls, LandlockHidesOtherProcessesToo) {
  Policy policy = reading_everything();
  EXPECT_TRUE(is_granted(policy, landlock_only(), "/proc", landlock::reading));
  policy.process.hide_others = true;
  EXPECT_FALSE(is_granted(policy, landlock_only(), "/proc", landlock::reading));
  EXPECT_TRUE(is_granted(policy, landlock_only(), "/usr", landlock::reading));
}

TEST(Walls, WithoutASupervisorOnlyPrivateSharedMemoryIsWritable) {
  Policy policy = reading_everything();
  policy.mechanisms.supervisor = false;
  policy.files.rules.push_back({.path = "/dev/shm", .effect = Effect::write, .kind = PathKind::shared_memory});
  EXPECT_TRUE(is_granted(policy, with_namespaces(), "/dev/shm", landlock::write_file));
  EXPECT_FALSE(is_granted(policy, landlock_only(), "/dev/shm", landlock::write_file));
}

TEST(Walls, WithoutASupervisorTheFilterRefusesWhatNoNamespaceHolds) {
  constexpr Traits refusals = trait::no_ip_sockets | trait::no_other_pids | trait::no_ipc;
  Policy policy = reading_everything();
  policy.mechanisms.supervisor = false;
  EXPECT_EQ(make_plan(policy, landlock_only()).supervision.traits & refusals, refusals);
  EXPECT_EQ(make_plan(policy, with_namespaces()).supervision.traits & refusals, 0U);
}

TEST(Walls, WithoutASupervisorTheFilterRefusesWhatAnOldLandlockMisses) {
  constexpr Traits refusals = trait::no_unix_sockets | trait::no_truncation | trait::no_group_signals;
  Policy policy = reading_everything();
  policy.mechanisms.supervisor = false;
  Host host = landlock_only();
  EXPECT_EQ(make_plan(policy, host).supervision.traits & refusals, 0U);
  host.landlock = {.abi = 2, .handles = {.files = 2 * landlock::refer - 1}};
  EXPECT_EQ(make_plan(policy, host).supervision.traits & refusals, refusals);
}

TEST(Walls, WhatThePolicyTakesAwayReachesTheFilter) {
  constexpr Traits refusals = trait::offline | trait::no_debug | trait::no_netlink;
  Policy policy = reading_everything();
  policy.network.enabled = true;
  EXPECT_EQ(make_plan(policy, landlock_only()).supervision.traits & refusals, 0U);
  policy.network.enabled = policy.process.debug = policy.network.netlink = false;
  EXPECT_EQ(make_plan(policy, landlock_only()).supervision.traits & refusals, refusals);
}

}  // namespace
}  // namespace sbx
