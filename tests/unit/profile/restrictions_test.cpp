#include <random>

#include "policy_fixture.h"
#include "profile/environment_filter.h"
#include "profile/places.h"
#include "profile/project/trust.h"

namespace sbx {
namespace {

class Project : public PolicyFixture {
 protected:
  void project(const std::string& text) { file("w/.sbx/profile.toml", text); }
  void trust() {
    record_trust(load_profile_chain(at("w/.sbx/profile.toml"), {}, "").named_files, find_places(environment).state);
  }
};

TEST_F(Project, AnUntrustedProfileGrantsNothing) {
  environment["MY_TOKEN"] = "hunter2";
  Policy without = load();
  project(R"(
    extends = "external"
    protect = { git = "write", except = [".vscode"] }
    network = { enabled = true, loopback = "host", proxy = true, allow_domains = ["*"], allow_ports = [1] }
    env = { inherit = "all", pass = ["MY_TOKEN"], set = { A = "1" } }
    process = { allow = ["debug", "gpu", "sysv-ipc"], background = "keep" }
    approval = { policy = "on-failure", command = ["sh"], timeout = "1h" }
    rule = [{ prefix = ["rm"], decision = "allow" }]
    secret = [{ env = "MY_TOKEN", domains = ["a.test"] }]
    route = [{ prefix = "/a", upstream = "http://a.test", header = "K", value = "${MY_TOKEN}" }]
    filesystem = { "~" = "write" }
  )");
  Policy with = load();
  EXPECT_TRUE(mentions(notices, "sbx trust"));
  EXPECT_EQ(std::erase_if(with.files.rules, [](const FileRule& rule) { return rule.origin == "in use by sbx"; }), 1U);
  EXPECT_EQ(wire::encode(with), wire::encode(without));
}

TEST_F(Project, EachKindOfRestrictionHoldsOverAWideProfile) {
  environment.insert({{"A_ONE", "1"}, {"A_TWO", "2"}, {"MY_TOKEN", "x"}, {"OTHER", "3"}});
  use_profile(R"(
    extends = "dev"
    network = { allow_domains = ["**.a.test", "b.test"], allow_ports = [1, 2, "db:3"], listen_ports = [4] }
    env = { pass = ["OTHER"] }
    process = { timeout = "1h", max_lines = 5, allow = ["debug", "gpu"], background = "keep" }
    approval.policy = "on-failure"
  )");
  project(R"(
    protect = { git = "read-only", new_repositories = false }
    env = { inherit = "core", pass = ["A_*", "MY_TOKEN"], remove = ["A_TWO"] }
    process = { timeout = "1s", max_lines = 9, max_memory = 7, allow = ["gpu"], background = "end", hide_others = true }
    approval = { policy = "never", timeout = "1s" }
    rule = [{ prefix = ["rm"], decision = "ask" }]
    [network]
    enabled = false
    loopback = "off"
    netlink = false
    allow_domains = ["x.a.test", "c.test"]
    deny_domains = ["d.test"]
    allow_ports = [2, 9]
  )");
  const Policy policy = load();
  EXPECT_EQ(policy.files.git, GitMode::read_only);
  EXPECT_FALSE(policy.files.new_repositories);
  EXPECT_EQ(wire::encode(policy.network), wire::encode(NetworkPolicy{.loopback = Loopback::off,
                                                                     .proxy = true,
                                                                     .netlink = false,
                                                                     .allow_domains = {"x.a.test"},
                                                                     .deny_domains = {"d.test"},
                                                                     .allow_ports = {2}}));
  EXPECT_EQ(dropped_variables(policy, environment), (Strings{"A_TWO", "MY_TOKEN", "OTHER"}));
  EXPECT_EQ(wire::encode(policy.process),
            wire::encode(ProcessPolicy{1000, {}, 5, {}, 7, Background::end, true, false, true, false}));
  EXPECT_EQ(wire::encode(policy.approval), wire::encode(ApprovalPolicy{.ask = Ask::never, .timeout_ms = 1000}));
  EXPECT_EQ(policy.commands.size(), 1U);
}

TEST_F(Project, OnlyANarrowParentUndoesWhatAProfileAdds) {
  use_profile("extends = 'dev'\nnetwork.enabled = true");
  project("extends = 'workspace-write'");
  EXPECT_TRUE(load().network.enabled);
  EXPECT_EQ(load().files.git, GitMode::commit);
  project("extends = 'strict'");
  EXPECT_FALSE(load().network.enabled);
  EXPECT_EQ(load().files.git, GitMode::read_only);
  flag("net");
  EXPECT_TRUE(load().network.enabled);
}

TEST_F(Project, ACommentDoesNotEndTheReadOnlyParentThatATrustedProfileImplies) {
  project("process.max_lines = 7");
  EXPECT_TRUE(writes("w/new"));
  trust();
  EXPECT_FALSE(writes("w/new"));
  project("process.max_lines = 7 # few");
  EXPECT_FALSE(writes("w/new"));
}

TEST_F(Project, AReadFlagOpensWhatItNamesAndLimitsNothingDeeper) {
  folder("home/data");
  use_profile("filesystem.'~/data' = 'write'");
  project("filesystem.src = 'none'");
  flag("read", "~");
  EXPECT_TRUE(writes("home/data/new"));
  EXPECT_FALSE(reads("w/src/a"));
  flag("read", "src");
  EXPECT_TRUE(reads("w/src/a"));
}

TEST_F(Project, AGrantBeneathAFolderThatItMadeReadOnlyLiftsNoProtection) {
  folder("w/sub/.claude");
  folder("w/sub/out");
  file("w/sub/.mcp.json", "{}");
  for (const std::string above : {".", "sub"}) {
    project("filesystem = { '" + above +
            "' = 'read', 'sub/.claude' = 'write', 'sub/.mcp.json' = 'write', 'sub/out' = 'write' }");
    EXPECT_TRUE(writes("w/sub/out/f") && writes("w/sub/.claude/notes")) << above;
    EXPECT_FALSE(writes("w/sub/.claude/settings.json") || writes("w/sub/.mcp.json")) << above;
  }
}

TEST_F(Project, ApprovalPoliciesThatCannotBothHoldAreRefused) {
  use_profile("approval.policy = 'untrusted'");
  project("approval.policy = 'on-request'");
  EXPECT_EQ(load().approval.ask, Ask::untrusted);
  project("approval.policy = 'never'");
  EXPECT_TRUE(mentions(refusal(), "cannot hold together"));
  flag("ask", "never");
  EXPECT_EQ(load().approval.ask, Ask::never);
}

TEST_F(Project, RandomRulesLeaveEachPathTheLesserOfTheTwoProfilesAccess) {
  const Strings paths{"w",           "w/src",       "w/src/a",          "w/.vscode", "out",
                      "out/a",       "out/a/b",     "out/.vscode",      "home",      "home/.ssh",
                      "home/.ssh/a", "out/.claude", "out/.claude/hooks"};
  for (const std::string& path : paths) folder(path);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  const auto pick = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  const auto profile = [&](const Strings& parents) {
    std::string text = "extends = '" + pick(parents) + "'\n";
    for (const std::string& path : paths) {
      if (random() % 4 == 0) text += "filesystem.'" + at(path) + "' = '" + pick({"none", "read", "write"}) + "'\n";
    }
    return text;
  };
  for (int round = 0; round < 150; ++round) {
    request.flags = {};
    if (random() % 2 == 0) flag(pick({"read", "write", "deny"}), at(pick(paths)));
    const std::string own = profile({"workspace-write", "read-only", "strict"});
    const std::string chosen = profile({"dev", "read-only", "strict", "external"});
    SCOPED_TRACE(own + "over\n" += chosen);
    project("");
    use_profile(own);
    const Policy alone = load();
    use_profile(chosen);
    const Policy without = load();
    project(own);
    const Policy with = load();
    for (const std::string& path : paths) {
      for (const Operation operation : {Operation::read, Operation::write, Operation::remove}) {
        const auto allows = [&](const Policy& policy) { return may(policy, operation, path + "/x"); };
        ASSERT_TRUE(!allows(with) || allows(without)) << "granted: " << path;
        ASSERT_TRUE(allows(with) || !allows(without) || !allows(alone)) << "lost: " << path;
        // What workspace-write merely leaves out is no restriction of the project's, and nor is a flag.
        const PathMatch match = FileTree(alone.files).match(at(path), PathDisk(""));
        const std::string origin = match.access == nullptr ? "" : match.access->origin;
        const bool is_left_out = origin.starts_with("--") || (own.starts_with("extends = 'workspace-write'") &&
                                                              (origin == "read-only" || origin == "bare"));
        const Effect needed = operation == Operation::read ? Effect::read : Effect::write;
        ASSERT_TRUE(!allows(with) || match.effect() >= needed || is_left_out) << "not held: " << path;
      }
    }
  }
}

}  // namespace
}  // namespace sbx
