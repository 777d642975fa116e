#include "policy_fixture.h"
#include "profile/places.h"
#include "rules/commands.h"

namespace sbx {
namespace {

class Ceilings : public PolicyFixture {
 protected:
  void require(const std::string& text) {
    file("r.toml", text);
    request.requirements = {at("r.toml")};
  }
  // Whether the ceiling lets this one flag pass.
  bool admits(const std::string& name, const std::string& value = {}) {
    request.flags = {};
    flag(name, value);
    const std::string answer = refusal();
    request.flags = {};
    EXPECT_TRUE(answer == "accepted" || mentions(answer, "r.toml does not allow")) << answer;
    return answer == "accepted";
  }
};

TEST_F(Ceilings, NoGrantReopensADeniedPath) {
  file("w/src/a/f");
  file("w/x.key/f");
  require("deny = ['src', '**/*.key']");
  EXPECT_FALSE(reads("w/src/a/f"));
  EXPECT_FALSE(admits("read", "src"));
  EXPECT_FALSE(admits("read", "src/a/f"));
  EXPECT_FALSE(admits("write", "x.key/f"));
  std::filesystem::create_symlink(at("w/src/a"), at("out/link"));
  EXPECT_FALSE(admits("read", at("out/link")));
  EXPECT_TRUE(admits("write", at("out")));
}

TEST_F(Ceilings, AWorkspaceInADeniedPathStaysHidden) {
  require("deny = ['" + at("w") + "']");
  request.workspace = at("w/src");
  EXPECT_FALSE(reads("w/src/f"));
}

TEST_F(Ceilings, ProtectionCannotBeLifted) {
  require("protect = ['.vscode', 'src']");
  flag("unprotect", ".vscode");
  flag("write", "src");
  EXPECT_FALSE(writes("w/.vscode/f"));
  EXPECT_FALSE(writes("w/src/f"));
  require("");
  EXPECT_TRUE(writes("w/.vscode/f"));
  require("protect = ['src']");
  flag("unprotect", "src");
  EXPECT_TRUE(mentions(refusal(), "no default protection"));
}

TEST_F(Ceilings, ABuiltInsGrantsAreTrimmedAndAnyoneElsesRefused) {
  require("writable = ['src', '" + at("out") + "']");
  const Policy policy = load();
  EXPECT_TRUE(writes("w/src/f"));
  EXPECT_TRUE(reads("w/f"));
  for (const char* path : {"w/f", "/tmp/f", "out/f"}) EXPECT_FALSE(writes(path)) << path;
  EXPECT_EQ(policy.places.cache, "");
  EXPECT_TRUE(policy.places.tmpdir_is_private);
  EXPECT_TRUE(may(policy, Operation::write, policy.places.private_tmp + "/f"));
  EXPECT_TRUE(admits("write", at("out")));
  EXPECT_FALSE(admits("write", "."));
  use_profile("filesystem.':workspace' = 'write'");
  EXPECT_TRUE(mentions(refusal(), "p.toml:1: "));
}

TEST_F(Ceilings, TheTopOfATrimmedGrantKeepsItsDefaultProtections) {
  require("writable = ['src']");
  EXPECT_TRUE(writes("w/src/f"));
  EXPECT_FALSE(writes("w/src/.mcp.json"));
}

TEST_F(Ceilings, ALinkInAWritableFolderDoesNotWidenTheCeiling) {
  std::filesystem::create_symlink(at("out"), at("w/src/planted"));
  require("writable = ['src', 'src/planted']");
  EXPECT_FALSE(admits("write", at("out")));
}

TEST_F(Ceilings, ExternalIsHeldToo) {
  request.profile = "external";
  require("network = false");
  EXPECT_TRUE(writes("out/f"));
  EXPECT_FALSE(writes("r.toml"));
  require("writable = [':workspace']\ndeny = ['src']");
  EXPECT_TRUE(writes("w/f"));
  EXPECT_FALSE(writes("out/f"));
  EXPECT_FALSE(reads("w/src/f"));
}

TEST_F(Ceilings, ModesAreLoweredForBuiltInsOnly) {
  require("git = 'read-only'\nloopback = 'off'\nfeatures = []");
  request.profile = "dev";
  const Policy policy = load();
  EXPECT_EQ(policy.files.git, GitMode::read_only);
  EXPECT_EQ(policy.network.loopback, Loopback::off);
  EXPECT_FALSE(policy.process.debug);
  EXPECT_FALSE(admits("git", "commit"));
  EXPECT_FALSE(admits("loopback", "private"));
  request.more_features.push_back({Feature::debug, "--allow"});
  EXPECT_TRUE(mentions(refusal(), "the feature debug"));
}

TEST_F(Ceilings, ListsBoundWhatMayBeGranted) {
  require("domains = ['**.a.org']\nports = [80]\nsockets = ['/run/a', '@b']\nenv = ['CI_*']");
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{{"allow-domain", "*.x.a.org", "*"},
                                                                             {"allow-port", "80", "81"},
                                                                             {"allow-port", "db.a.org:80", "db:80"},
                                                                             {"listen-port", "80", "81"},
                                                                             {"allow-socket", "@b", "@bc"},
                                                                             {"allow-socket", "/run/a/s", "/run/ab"},
                                                                             {"env", "CI_JOB_*", "C*"},
                                                                             {"env", "A=1", "A"}};
  for (const auto& [name, within, beyond] : cases) {
    EXPECT_TRUE(admits(name, within)) << within;
    EXPECT_FALSE(admits(name, beyond)) << beyond;
  }
  for (const char* profile :
       {"env.inherit = 'all'", "secret = [{ env = 'CI_T', domains = ['b.org'] }]",
        "secret = [{ env = 'T', domains = ['a.org'] }]",
        "route = [{ prefix = '/a', upstream = 'https://b.org', header = 'A', value = '${CI_T}' }]",
        "route = [{ prefix = '/a', upstream = 'https://a.org', header = 'A', value = '${T}' }]"}) {
    use_profile(profile);
    EXPECT_TRUE(mentions(refusal(), "does not allow")) << profile;
  }
  use_profile("secret = [{ env = 'CI_T', domains = ['a.org'] }]");
  EXPECT_EQ(refusal(), "accepted");
}

TEST_F(Ceilings, AWiderSettingIsNoWayAroundANarrowerLimit) {
  require("domains = ['a.org']");
  EXPECT_FALSE(admits("net"));
  require("ports = [80]");
  EXPECT_FALSE(admits("net"));
  EXPECT_FALSE(admits("loopback", "host"));
  for (const char* address : {"127.0.0.1:81", "127.0.0.1"}) {
    EXPECT_FALSE(admits("allow-domain", address)) << address;
  }
  EXPECT_TRUE(admits("allow-domain", "127.0.0.1:80"));
  require("network = false");
  EXPECT_FALSE(admits("allow-domain", "a.org"));
  EXPECT_EQ(load().network.domain_ceiling, Strings{});
  require("network = false\ndomains = ['a.org']");
  EXPECT_TRUE(admits("allow-domain", "a.org"));
  require("deny = ['src']");
  EXPECT_TRUE(admits("net"));
}

TEST_F(Ceilings, AnyLimitRulesOutLeavingTheSandboxUnlessItSaysOtherwise) {
  const auto ways_out = [&](const std::string& text) {
    require(text);
    const bool by_approval = load().approval.may_leave;
    request.profile = "danger-full-access";
    const bool by_profile = refusal() == "accepted";
    request.profile.clear();
    request.mechanisms.best_effort = true;
    const bool by_best_effort = refusal() == "accepted";
    request.mechanisms.best_effort = false;
    return std::vector{by_approval, by_profile, by_best_effort};
  };
  EXPECT_EQ(ways_out(""), (std::vector{true, true, true}));
  EXPECT_EQ(ways_out("deny = ['src']"), (std::vector{false, false, false}));
  EXPECT_EQ(ways_out("deny = ['src']\nunconfined = true"), (std::vector{true, true, false}));
  EXPECT_EQ(ways_out("unconfined = false"), (std::vector{false, false, true}));
  EXPECT_EQ(ways_out("best_effort = false"), (std::vector{true, true, false}));
}

TEST_F(Ceilings, ItsRulesBeatAProfiles) {
  require("rule = [{ prefix = ['rm'], decision = 'forbid' }, { prefix = ['mv'], decision = 'allow' }]");
  use_profile("approval.policy = 'untrusted'\nrule = [{ prefix = ['rm', '-i'], decision = 'allow' }]");
  EXPECT_EQ(judge_command(load(), {"rm", "-i"}).ruling, Ruling::forbid);
  EXPECT_EQ(judge_command(load(), {"mv"}).ruling, Ruling::allow);
}

TEST_F(Ceilings, ASecondFileOnlyNarrowsTheMachines) {
  file("etc/requirements.toml", "domains = ['**.a.org', 'b.org']\nwritable = ['src']");
  require("domains = ['x.a.org', 'c.org']\nnetwork = true\nunconfined = true\nwritable = ['/']");
  EXPECT_EQ(load().network.domain_ceiling, Strings{"x.a.org"});
  EXPECT_FALSE(load().approval.may_leave);
  EXPECT_FALSE(writes("w/f"));
  flag("net");
  EXPECT_TRUE(mentions(refusal(), "etc/requirements.toml does not allow"));
}

TEST_F(Ceilings, VariablesDoNotMoveTheMachinesPaths) {
  const std::string home = account_home();
  if (home.empty() || is_within(top, home)) GTEST_SKIP() << "needs an account whose home is elsewhere";
  file("etc/requirements.toml", "writable = ['~', ':tmp']\ndeny = ['~/private']");
  environment["TMPDIR"] = at("out");
  EXPECT_FALSE(writes("out/f"));
  EXPECT_FALSE(reads(child_path(home, "private")));
  flag("write", "~");
  EXPECT_TRUE(mentions(refusal(), "does not allow writing"));
}

TEST_F(Ceilings, AFileThatCannotBeUsedStopsTheRun) {
  require("\nnetwrok = false");
  EXPECT_TRUE(mentions(refusal(), "r.toml:2: unknown key 'netwrok'; did you mean 'network'?"));
  require("domains = ['a b']");
  EXPECT_TRUE(mentions(refusal(), "r.toml:1: "));
  request.requirements = {"absent.toml"};
  EXPECT_TRUE(mentions(refusal(), "cannot read"));
  request.requirements.clear();
  folder("etc");
  std::filesystem::create_symlink("nowhere", at("etc/requirements.toml"));
  EXPECT_TRUE(mentions(refusal(), "cannot read"));
}

}  // namespace
}  // namespace sbx
