#include "import_fixture.h"
#include "profile/environment_filter.h"
#include "rules/commands.h"

namespace sbx {
namespace {

TEST_F(Import, CodexProfilesFoldTheirParentsAndRoots) {
  folder("out/vendor");
  codex(R"(model = "any"
      default_permissions = "child"
      [permissions.base]
      extends = ":workspace"
      workspace_roots = { "../out" = true, "~" = true }
      filesystem = { "~/notes" = "deny", ":project_roots" = { vendor = "read", "**/*.env" = "none", src = "deny" } }
      [permissions.child]
      extends = "base"
      workspace_roots = { "~" = false }
      filesystem = { ":workspace_roots" = { src = "write" } })");
  for (const char* path : {"w/f", "w/src/f", "out/f", "/tmp/f"}) EXPECT_TRUE(writes(path)) << path;
  for (const char* path : {"out/vendor/f", "home/f", "w/.git/f"}) EXPECT_FALSE(writes(path)) << path;
  for (const char* path : {"w/a/b.env", "out/.env", "home/notes"}) EXPECT_FALSE(reads(path)) << path;
  EXPECT_TRUE(mentions(notes, "config.toml:1: model: not carried over"));
  EXPECT_EQ(load().network.loopback, Loopback::off);
}

TEST_F(Import, ACodexReadEntryKeepsAnAbsentPathFromBeingMade) {
  permissions("extends = ':workspace'\nfilesystem.':workspace_roots'.absent = 'read'");
  EXPECT_FALSE(writes("w/absent"));
}

TEST_F(Import, AReadGrantThatLooksMistypedIsLeftOutAndOpensNothing) {
  permissions("extends = ':workspace'\nfilesystem.':workspace_roots'.'$id' = 'read'");
  EXPECT_FALSE(writes("w/$id") || mentions(read_document(at("p.toml")), "$id"));
  srt(R"({"filesystem": {"allowRead": ["$HOME/docs", "/a/{b,c}"]}})");
  const std::string profile = read_document(at("p.toml"));
  EXPECT_FALSE(mentions(profile, "docs\" = \"read\"") || mentions(profile, "c}\" = \"read\"")) << profile;
}

TEST_F(Import, ACodexProfileWithNoParentStartsWithNothing) {
  permissions("filesystem = { ':minimal' = 'read', ':workspace_roots' = 'write', ':other' = 'write' }");
  EXPECT_TRUE(reads("/usr/f") && writes("w/f"));
  EXPECT_FALSE(reads("out/f") || writes("/tmp/f"));
  EXPECT_TRUE(mentions(notes, "WIDER: config.toml:3: :minimal"));
  EXPECT_TRUE(mentions(notes, ":other"));
}

TEST_F(Import, CodexsOlderModes) {
  codex("");
  EXPECT_FALSE(writes("w/f"));
  codex(
      "sandbox_mode = 'workspace-write'\napproval_policy = 'on-failure'\n[sandbox_workspace_write]\n"
      "exclude_slash_tmp = true\nnetwork_access = true\nwritable_roots = ['" +
      at("out") + "']");
  EXPECT_TRUE(writes("w/f") && writes("out/f") && load().network.enabled);
  EXPECT_FALSE(writes("/tmp/f"));
  EXPECT_EQ(load().approval.ask, Ask::on_failure);
  codex("sandbox_mode = 'danger-full-access'\nprofile = 'safe'\nprofiles.safe.sandbox_mode = 'read-only'");
  EXPECT_FALSE(writes("w/f"));
  codex("sandbox_mode = 'danger-full-access'");
  EXPECT_TRUE(writes("out/f"));
}

TEST_F(Import, AGlobThatSbxLacksHidesAtLeastAsMuch) {
  permissions(
      "extends = ':workspace'\n[permissions.p.filesystem.':workspace_roots']\n"
      "'id_?sa' = 'deny'\n'*.[kp]e?' = 'deny'\n'x/{a,b/c}.txt' = 'deny'");
  for (const char* path : {"w/id_rsa", "w/a.key", "w/a.pem", "w/x/a.txt", "w/x/b/c.txt"})
    EXPECT_FALSE(reads(path)) << path;
  EXPECT_TRUE(reads("w/README"));
  EXPECT_TRUE(mentions(notes, "id_*sa stands for it"));
}

TEST_F(Import, CodexDomainsNeverOpenTheWholeNetwork) {
  const std::string domains = "domains = { '**.a.org' = 'allow', 'ads.a.org:443' = 'deny' }\n";
  permissions("[permissions.p.network]\nenabled = true\n" + domains);
  EXPECT_FALSE(load().network.enabled);
  EXPECT_EQ(load().network.allow_domains, Strings{"**.a.org"});
  EXPECT_EQ(load().network.deny_domains, Strings{"ads.a.org"});
  for (const std::string& closed : {domains, "enabled = true\nmode = 'limited'\n" + domains,
                                    std::string("enabled = true\n[features]\nnetwork_proxy = true")}) {
    permissions("[permissions.p.network]\n" + closed);
    EXPECT_FALSE(load().network.enabled || load().network.proxy) << closed;
  }
}

TEST_F(Import, CodexsProxyFeatureBoundsTheNetwork) {
  const std::string open = "sandbox_mode = 'workspace-write'\nsandbox_workspace_write.network_access = true\n";
  const std::string proxy = "[features.network_proxy]\nenabled = true\ndomains = { '*' = 'allow', 'b.org' = 'deny' }\n";
  const std::string other_features = "profile = 'p'\nprofiles.p.features.other = true\n";
  for (const std::string& start : {open, open + other_features, std::string("sandbox_mode = 'danger-full-access'\n")}) {
    codex(start + proxy);
    const NetworkPolicy network = load().network;
    EXPECT_FALSE(network.enabled || is_wider()) << start;
    EXPECT_EQ(network.allow_domains, Strings{"*"});
    EXPECT_EQ(network.deny_domains, Strings{"b.org"});
  }
  permissions("network = { enabled = true, domains = { 'b.org' = 'allow' } }\n" + proxy);
  EXPECT_EQ(load().network.deny_domains, Strings{"b.org"});
  for (const std::string& closed : {proxy, open + proxy + "mode = 'limited'"}) {
    codex(closed);
    EXPECT_FALSE(load().network.enabled || load().network.proxy) << closed;
  }
  codex(open + "features.network_proxy.enabled = false");
  EXPECT_TRUE(load().network.enabled);
}

TEST_F(Import, CodexsRequiredDomainsBoundTheNetwork) {
  permissions(
      "network = { enabled = true, domains = { 'mine.org' = 'allow' } }\n[experimental_network]\nenabled = true\n"
      "managed_allowed_domains_only = true\nallowed_domains = ['*.corp.org']\ndenied_domains = ['x.corp.org']");
  EXPECT_EQ(load().network.allow_domains, Strings{"*.corp.org"});
  EXPECT_EQ(load().network.deny_domains, Strings{"x.corp.org"});
}

TEST_F(Import, AnUnknownKeyIsWiderOnlyInASecuritySection) {
  for (const char* text : {"novel = 1", "network.novel = 1", "filesystem.':novel' = 'deny'",
                           "[features.network_proxy]\nnovel = 1", "[shell_environment_policy]\nnovel = 1",
                           "[experimental_network]\nnovel = 1", "[rules]\nnovel = 1", "[sandbox_novel]"}) {
    permissions(text);
    EXPECT_TRUE(is_wider() && mentions(notes, "novel")) << text;
  }
  for (const char* text :
       {R"({"network": {"novel": 1}})", R"({"filesystem": {"novel": 1}})", R"({"network": {}, "novel": 1})",
        R"({"sandbox": {"novel": 1}})", R"({"permissions": {"novel": 1}})",
        R"({"sandbox": {"credentials": {"envVars": [{"name": "A", "mode": "deny", "novel": 1}]}}})"}) {
    srt(text);
    EXPECT_TRUE(is_wider() && mentions(notes, "novel")) << text;
  }
  permissions("network.socks_url = 'x'\n[features]\nnovel = true\n[tui]");
  EXPECT_FALSE(is_wider()) << notes;
  srt(R"({"novel": 1, "sandbox": {"//": "a comment", "failIfUnavailable": true}})");
  EXPECT_FALSE(is_wider()) << notes;
}

TEST_F(Import, CodexEnvironmentFilters) {
  environment.insert({{"PATH", "/bin"}, {"CLOUD_A", "1"}, {"CC", "cc"}, {"KEYBOARD", "us"}});
  const auto dropped = [&](const std::string& text) {
    codex("[shell_environment_policy]\n" + text);
    return dropped_variables(load(), environment);
  };
  EXPECT_EQ(dropped("exclude = ['cloud_*']\nignore_default_excludes = false"), (Strings{"CLOUD_A", "KEYBOARD"}));
  EXPECT_EQ(dropped("inherit = 'none'").size(), environment.size());
  EXPECT_EQ(dropped("filters = { PATH = 'include', 'C*' = 'include', 'CLOUD_*' = 'exclude' }"),
            (Strings{"CLOUD_A", "HOME", "KEYBOARD"}));
  dropped("include_only = ['a']\nset = { A = '1', B = '2' }");
  EXPECT_EQ(wire::encode(load().environment.set), wire::encode(std::vector<Assignment>{{"A", "1"}}));
}

TEST_F(Import, CodexRequirementsGiveTheirDenialsAndRules) {
  codex(R"(permissions.filesystem.deny_read = ["~/private"]
      [[rules.prefix_rules]]
      pattern = [{ token = "git" }, { any_of = ["push", "send-email"] }]
      decision = "forbidden")");
  EXPECT_FALSE(reads("home/private"));
  EXPECT_EQ(judge_command(load(), {"git", "push"}).ruling, Ruling::forbid);
}

TEST_F(Import, WhatCodexRefusesIsRefusedWithItsLine) {
  for (const char* text :
       {"extends = 'p'", "extends = 'absent'", "extends = ':danger-full-access'", "filesystem.src = 'read'",
        "filesystem.'/a/*.c' = 'write'", "filesystem.'/a' = 'exec'", "filesystem.'/a'.'../b' = 'write'", "= 1"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { permissions(text); }), "config.toml:3: ")) << text;
  }
  EXPECT_TRUE(mentions(refusal_of([&] { codex("[permissions.p]"); }), "default_permissions"));
  use(import_codex("[permissions.p]\nextends = ':workspace'", "config.toml", "p"));
  EXPECT_TRUE(writes("w/f"));
}

TEST_F(Import, SrtListsKeepTheirPrecedence) {
  for (const char* name : {"home/docs", "w/src/out", "w/lib", "w/:root"}) folder(name);
  srt(R"({"filesystem": {"denyRead": ["~", "**/*.env"], "allowRead": ["~/docs", "./lib"],
          "allowWrite": ["./**", "src/out", "../out/*", ":root"], "denyWrite": ["src"]}, "ignoreViolations": {}})");
  EXPECT_TRUE(reads("home/docs/f") && writes("w/f") && writes("w/lib/f"));
  EXPECT_FALSE(reads("home/f") || reads("w/a.env"));
  for (const char* path : {"w/src/out/f", "out/f", "/tmp/f", "w/.git/hooks/f"}) EXPECT_FALSE(writes(path)) << path;
  EXPECT_TRUE(mentions(notes, "s.json:2: ignoreViolations: not carried over"));
  EXPECT_TRUE(mentions(notes, "../out/*"));
}

TEST_F(Import, AnSrtSecretOpensNoNewDomainAndALostDenialIsFlagged) {
  srt(R"({"network": {"allowedDomains": ["*.a.org:443"], "deniedResolvedAddresses": ["203.0.113.0/24"]},
          "credentials": {"envVars": [{"name": "T", "mode": "mask", "injectHosts": ["x.a.org:443", "b.org"]},
                                      {"name": "U", "mode": "deny"}],
                          "files": [{"path": "~/token", "mode": "mask"}]}})");
  const Policy policy = load();
  EXPECT_EQ(wire::encode(policy.network.secrets), wire::encode(std::vector<Secret>{{"T", {"x.a.org:443"}}}));
  EXPECT_TRUE(contains(policy.environment.remove, "U"));
  EXPECT_FALSE(reads("home/token"));
  EXPECT_TRUE(mentions(notes, "WIDER: s.json:1: deniedResolvedAddresses"));
}

TEST_F(Import, ClaudeCodesSandboxBlockAndDenials) {
  srt(R"json({"env": {"A": "private"}, "apiKey": "private",
      "sandbox": {"enabled": true, "allowUnsandboxedCommands": false, "network": {"allowedDomains": ["a.org"]}},
      "permissions": {"allow": ["WebFetch(domain:b.org)", "Bash(rm:*)"], "ask": ["Bash(npm publish *)"],
                      "deny": ["Read(.env)", "Read(//usr/secret)", "Edit(/src/**)", "Bash(git push:*)"]}})json");
  EXPECT_TRUE(writes("w/f"));
  EXPECT_FALSE(reads("w/a/.env") || reads("/usr/secret") || writes("w/src/f"));
  const Policy policy = load();
  EXPECT_EQ(policy.network.allow_domains, (Strings{"b.org", "a.org"}));
  EXPECT_EQ(policy.approval.ask, Ask::never);
  EXPECT_EQ(judge_command(policy, {"git", "push"}).ruling, Ruling::forbid);
  EXPECT_EQ(judge_command(policy, {"npm", "publish"}).ruling, Ruling::ask);
  EXPECT_FALSE(mentions(notes, "private"));
}

TEST_F(Import, JsonMayHaveAMarkCommentsAndWindowsLineEnds) {
  EXPECT_EQ(
      import_srt(
          "\xef\xbb\xbf// mine\r\n{\"filesystem\": /* a */ {\"allowWrite\": [\"/\"],\r\n\"allowWrite\": [\".\"]}}", "s")
          .profile,
      import_srt(R"({"filesystem": {"allowWrite": ["."]}})", "s").profile);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{\n\"network\": {,}\n}", "s.json:2: not valid JSON"},
      {"{\"network\": {\n\"allowedDomains\": 1\n}}", "s.json:2: 'allowedDomains' takes a list"},
      {std::string(100000, '['), "nested deeper"},
      {"[]", "not a JSON object"},
      {"", "not valid JSON"},
      {R"({"name": "x"})", "not sandbox settings"}};
  for (const auto& entry : cases) EXPECT_TRUE(mentions(refusal_of([&] { srt(entry.first); }), entry.second));
}

TEST_F(Import, TextFromTheSourceCannotAddASetting) {
  srt(R"({"filesystem": {"denyRead": ["a\" = \"none\"\n\"/\" = \"write\"\n#\u009b"]}, "network": {"deniedDomains": ["\nextends=1"]}})");
  EXPECT_FALSE(writes("out/f"));
  EXPECT_FALSE(mentions(read_document(at("p.toml")), "\xc2\x9b"));
}

}  // namespace
}  // namespace sbx
