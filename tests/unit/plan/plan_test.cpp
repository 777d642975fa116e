#include "plan/plan.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>

#include "base/path.h"
#include "plan/layout.h"

namespace sbx {
namespace {

Host host_with(uint64_t files, uint64_t scopes = 0) {
  return {.landlock = {.abi = files == 0 ? 0 : 1, .handles = {.files = files, .scopes = scopes}},
          .why_no_namespaces = "refused"};
}
Host first_abi() { return host_with(landlock::refer - 1); }
Host latest_abi() { return host_with(2 * landlock::resolve_unix - 1, 3); }

Policy writing_usr() {
  Policy policy;
  policy.files.workspace = "/usr";
  policy.files.rules = {{.path = "/", .effect = Effect::read}, {.path = "/usr", .effect = Effect::write}};
  return policy;
}

TEST(Plan, TheSupervisorClosesWhatAnOldKernelLeavesOpen) {
  const Plan old = make_plan(writing_usr(), first_abi());
  EXPECT_TRUE(old.supervision.traps_signals());
  EXPECT_NE(old.supervision.traits & trait::trap_changes, 0U);
  EXPECT_FALSE(old.supervision.landlock_guards_unix());
  EXPECT_TRUE(std::ranges::all_of(old.guarantees, &Guarantee::enforced));
  EXPECT_FALSE(make_plan(writing_usr(), latest_abi()).supervision.traps_signals());
}

TEST(Plan, ReadsAreTrappedOnlyWhereLandlockCannotHide) {
  const auto traps_reads = [](FileRule hidden) {
    Policy policy = writing_usr();
    policy.files.rules.push_back(std::move(hidden));
    return make_plan(policy, latest_abi()).supervision.reads == Reads::by_supervisor;
  };
  EXPECT_FALSE(traps_reads({.path = "/etc/secret"}));
  EXPECT_TRUE(traps_reads({.path = "/usr/secret"}));
  EXPECT_TRUE(traps_reads({.path = "/etc", .pattern = {"*.key"}}));
}

class BlindBeneath : public Disk {
 public:
  explicit BlindBeneath(std::string_view top) : top_(top) {}
  [[nodiscard]] Ownership ownership(std::string_view /*directory*/, const std::string& /*name*/) const override {
    return Ownership::absent;
  }
  [[nodiscard]] bool ignores_case(std::string_view directory) const override { return is_within(directory, top_); }

 private:
  std::string_view top_;
};

TEST(Plan, AHiddenPathIsFoundInAGrantThatIsSpelledOtherwise) {
  const BlindBeneath disk("/mnt/c");
  EXPECT_TRUE(is_within_but_for_case("/mnt/c/proj/secret", "/mnt/c/Proj", disk));
  EXPECT_TRUE(is_within_but_for_case("/mnt/c/ME/proj", "/mnt/c/me/proj", disk));
  EXPECT_FALSE(is_within_but_for_case("/mnt/c/Proj/secret", "/mnt/c/Proj", disk));
  EXPECT_FALSE(is_within_but_for_case("/mnt/c/other/secret", "/mnt/c/Proj", disk));
  EXPECT_FALSE(is_within_but_for_case("/mnt/C/proj/secret", "/mnt/c/Proj", disk));
  EXPECT_FALSE(is_within_but_for_case("/mnt/c", "/mnt/c/Proj", disk));
}

TEST(Plan, LandlockListsTheDevicesUnlessThatWouldShowAHiddenFolder) {
  const auto grants_listing = [](FileRule hidden) {
    Policy policy = writing_usr();
    policy.files.rules.push_back({.path = "/dev", .kind = PathKind::device});
    policy.files.rules.push_back(std::move(hidden));
    const Ruleset ruleset = command_ruleset(make_plan(policy, latest_abi()), policy, latest_abi());
    return std::ranges::any_of(ruleset.grants, [](const Grant& grant) { return grant.path == "/dev"; });
  };
  EXPECT_TRUE(grants_listing({.path = "/etc/secret"}));
  EXPECT_FALSE(grants_listing({.path = "/dev/disk"}));
  EXPECT_FALSE(grants_listing({.path = "/dev", .layer = 1}));
  EXPECT_FALSE(grants_listing({.path = "/dev", .pattern = {"disk*"}}));
}

TEST(Plan, ASupervisedCommandHasNoWriteRightOfItsOwn) {
  const auto grants_writing = [](const Ruleset& ruleset) {
    return std::ranges::any_of(ruleset.grants,
                               [](const Grant& grant) { return (grant.rights & landlock::writing) != 0; });
  };
  const Policy policy = writing_usr();
  const Plan plan = make_plan(policy, latest_abi());
  EXPECT_FALSE(grants_writing(command_ruleset(plan, policy, latest_abi())));
  EXPECT_TRUE(grants_writing(supervisor_ruleset(plan, policy, command_ruleset(plan, policy, latest_abi()))));
  EXPECT_EQ(supervisor_ruleset(plan, policy, command_ruleset(plan, policy, first_abi())).handled.files, 0U);
}

TEST(Plan, AGuaranteeThatIsNotHeldRefusesTheRunOrWarns) {
  Policy policy = writing_usr();
  Host host = latest_abi();
  EXPECT_TRUE(require_guarantees(make_plan(policy, host), policy, host).empty());
  host.add_obstacle({Obstacle::To::supervisor, "busy"});
  EXPECT_THROW(require_guarantees(make_plan(policy, host), policy, host), Failure);
  policy.mechanisms.best_effort = true;
  EXPECT_FALSE(require_guarantees(make_plan(policy, host), policy, host).empty());
}

TEST(Plan, NothingRunsWhollyUnconfined) {
  Policy policy = writing_usr();
  policy.mechanisms.best_effort = true;
  Host host = host_with(0);
  EXPECT_THROW(make_plan(policy, host), Failure);
  host.why_no_namespaces.clear();
  EXPECT_EQ(make_plan(policy, host).backend(), "namespace");
}

TEST(Plan, WithoutItsOwnProcItKeepsTheOtherNamespaces) {
  Host host = latest_abi();
  host.why_no_namespaces.clear();
  host.add_obstacle({Obstacle::To::own_proc, "masked"});
  EXPECT_EQ(make_plan(writing_usr(), host).namespaces, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET);
  EXPECT_THROW(host.add_obstacle({Obstacle::To::own_proc, "again"}), Failure);
}

}  // namespace
}  // namespace sbx
