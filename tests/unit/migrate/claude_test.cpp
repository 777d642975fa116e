#include "import_fixture.h"

namespace sbx {
namespace {

constexpr const char* project_file = "w/.claude/settings.json";
constexpr const char* user_file = "home/.claude/settings.json";

class ClaudeSettings : public Import {
 protected:
  void import_from(const std::string& path, const std::string& text) {
    file(path, text);
    use(import_srt(text, "s.json", locate_settings(at(path), environment)));
  }
  Scope scope_of(const std::string& path) { return locate_settings(path, environment).scope; }
};

TEST_F(ClaudeSettings, TheScopeComesFromWhereTheFileLies) {
  file("w/dotfiles/claude.json");
  folder("home/.claude");
  std::filesystem::create_symlink(at("w/dotfiles/claude.json"), at(user_file));
  EXPECT_EQ(scope_of(at(user_file)), Scope::user);
  EXPECT_EQ(scope_of("dotfiles/claude.json"), Scope::user);
  EXPECT_EQ(scope_of(".claude/settings.local.json"), Scope::project);
  std::filesystem::create_directory_symlink("../dotfiles", "src/.claude");
  EXPECT_EQ(scope_of("src/.claude/settings.json"), Scope::project);
  EXPECT_EQ(scope_of("/etc/claude-code/managed-settings.json"), Scope::managed);
  EXPECT_EQ(scope_of("managed-settings.json"), Scope::unknown);
  environment["CLAUDE_CONFIG_DIR"] = at("out");
  EXPECT_EQ(scope_of("../out/settings.json"), Scope::user);
  EXPECT_EQ(scope_of(at(user_file)), Scope::project);
}

TEST_F(ClaudeSettings, OnlyTheUserCanDisableTheFileRulesOrSendASecret) {
  const std::string text = R"({"sandbox": {"filesystem": {"disabled": true, "denyRead": ["~/private"]},
      "network": {"allowedDomains": ["a.org"], "tlsTerminate": {}},
      "credentials": {"envVars": [{"name": "T", "mode": "mask", "injectHosts": ["a.org"]}]}}})";
  for (const char* path : {project_file, "w/.claude/settings.local.json", "out/copy.json"}) {
    import_from(path, text);
    EXPECT_FALSE(writes("out/f") || reads("home/private")) << path;
    EXPECT_TRUE(writes("w/f") && load().network.secrets.empty() && contains(load().environment.remove, "T")) << path;
  }
  import_from(project_file, R"({"filesystem": {"disabled": true}})");
  EXPECT_FALSE(writes("out/f"));
  import_from(user_file, text);
  EXPECT_TRUE(writes("out/f"));
  EXPECT_EQ(load().network.secrets.size(), 1U);
}

TEST_F(ClaudeSettings, ASecretIsNotSentWhereClaudeCodeWouldKeepIt) {
  const auto secrets = [&](const std::string& network, const std::string& entry) {
    import_from(user_file, R"({"sandbox": {"network": {"allowedDomains": ["*.a.org"])" + network +
                               R"(}, "credentials": {"envVars": [{"name": "T", "mode": "mask",
                                     "injectHosts": ["x.a.org"]})" +
                               entry + "]}}}");
    return load().network.secrets.size();
  };
  EXPECT_EQ(secrets(R"(, "tlsTerminate": {})", ""), 1U);
  EXPECT_EQ(secrets("", ""), 0U);
  EXPECT_EQ(secrets(R"(, "tlsTerminate": {"excludeDomains": ["*.a.org"]})", ""), 0U);
  EXPECT_EQ(secrets(R"(, "tlsTerminate": {})", R"(, {"name": "T", "mode": "deny"})"), 0U);
}

TEST_F(ClaudeSettings, RelativePathsStartWhereTheScopeSays) {
  for (const char* name : {"home/data", "data"}) folder(name);
  const std::string text = R"json({"permissions": {"deny": ["Read(/rule)", "Read(./here)"]},
      "sandbox": {"filesystem": {"denyRead": ["./listed"], "allowWrite": ["../data"]}}})json";
  import_from(user_file, text);
  EXPECT_FALSE(reads("home/.claude/rule") || reads("home/.claude/listed") || reads("w/here") || writes("data/f"));
  EXPECT_TRUE(reads("w/rule") && reads("w/listed") && writes("home/data/f"));
  import_from(project_file, text);
  EXPECT_FALSE(reads("w/rule") || reads("w/listed") || writes("home/data/f"));
  EXPECT_TRUE(reads("home/.claude/listed") && writes("data/f"));
  import_from("out/copy.json", text);
  EXPECT_FALSE(reads("w/listed") || reads("home/.claude/listed") || writes("data/f") || writes("home/data/f"));
  environment["CLAUDE_CONFIG_DIR"] = at("out");
  import_from("out/settings.json", text);
  EXPECT_FALSE(reads("out/listed"));
}

TEST_F(ClaudeSettings, EscapesInARuleAreUnderstood) {
  import_from(project_file, R"json({"permissions": {"deny": ["Read(./\\[a\\]/**)", "Read(./\\\\[b\\\\])",
      "Edit(./c \\(1\\))", "Read(my\\ key)", "Read(\\!d)", "Read(!e)"]}})json");
  for (const char* path : {"w/[a]/f", "w/[b]", "w/src/my key", "w/!d"}) EXPECT_FALSE(reads(path)) << path;
  EXPECT_FALSE(writes("w/c (1)"));
  EXPECT_TRUE(writes("w/f") && writes("w/e"));
}

TEST_F(ClaudeSettings, NoGrantOpensClaudeCodesOwnSettings) {
  import_from(user_file,
              R"({"sandbox": {"filesystem": {"allowWrite": ["~", "~/.claude", "~/.claude/settings.json"]}}})");
  for (const char* path : {user_file, "home/.claude/plugins/x", "home/.claude.json", "w/.claude/workflows/x",
                           "w/.claude/scheduled_tasks.json"}) {
    EXPECT_FALSE(writes(path)) << path;
  }
  EXPECT_TRUE(writes("home/f") && writes("w/.claude/notes.md"));
}

TEST_F(ClaudeSettings, OnlyTheUserCanUncoverACredentialStore) {
  file("home/.ssh/id");
  for (const std::string& path : Strings{"~/.ssh", "~/.ssh/id", at("home/.ssh"), "../home/.ssh"}) {
    for (const char* list : {"allowRead", "allowWrite"}) {
      import_from(project_file, join({R"({"sandbox": {"filesystem": {")", list, R"(": [")", path, R"("]}}})"}, ""));
      EXPECT_FALSE(reads("home/.ssh/id")) << list << ' ' << path;
    }
  }
  import_from(user_file, R"({"sandbox": {"filesystem": {"allowRead": ["~/.ssh"]}}})");
  EXPECT_TRUE(reads("home/.ssh/id"));
}

TEST_F(ClaudeSettings, TheReadBlockClosesUsersFiles) {
  for (const char* name : {"home/.gitconfig", "home/.config/git/config", "home/docs/f"}) file(name);
  const std::string text = R"({"permissions": {"blockReadsOutsideWorkingDirectories": true}, "sandbox": {"filesystem":
      {"allowRead": ["~/docs"], "allowWrite": [")" +
                           at("out") + R"("], "denyRead": ["~/.config"]}}})";
  import_from(project_file, text);
  for (const char* path : {"home/f", "home/docs/f", "home/.config/git/config", "/srv/f", "/home/other/f"}) {
    EXPECT_FALSE(reads(path)) << path;
  }
  EXPECT_FALSE(writes("out/f"));
  EXPECT_TRUE(writes("w/f") && reads("home/.gitconfig") && reads("/usr/f"));
  import_from(user_file, text);
  EXPECT_TRUE(reads("home/docs/f") && writes("out/f") && writes("w/f"));
  EXPECT_FALSE(reads("home/f") || is_wider()) << notes;
}

TEST_F(ClaudeSettings, RulesAsObjectsRestrictAndNoGrantReopensThem) {
  folder("w/secret/tmp");
  import_from(project_file, R"({"sandbox": {
      "filesystem": {"deny": ["secret", {"path": ["src"], "access": "write"}], "ask": [{"path": "~/notes"}],
                     "allow": ["secret/tmp", {"path": "../out"}]},
      "network": {"allowedDomains": ["*", "**.c.org"], "deny": ["a.org"], "ask": [{"domain": ["b.org"], "path": "/x"}]}}})");
  EXPECT_FALSE(reads("w/secret/tmp/f") || reads("home/notes") || writes("w/src/f"));
  EXPECT_TRUE(reads("w/src/f") && writes("out/f"));
  EXPECT_EQ(load().network.allow_domains, Strings{"*"});
  EXPECT_EQ(load().network.deny_domains, (Strings{"a.org", "b.org"}));
}

TEST_F(ClaudeSettings, WhatSbxCannotHoldIsMarkedWider) {
  for (const char* text :
       {R"json({"permissions": {"deny": ["Read(secrets/**)"]},
                                   "sandbox": {"filesystem": {"allowWrite": ["~/x/secrets/tmp"], "denyRead": ["~/**/secrets"]}}})json",
        R"({"sandbox": {"filesystem": {"denyRead": ["~/"], "allowRead": ["."]}}})",
        R"({"sandbox": {"network": {"allowManagedDomainsOnly": true}}})", R"({"permissions": {"deny": ["*"]}})",
        R"({"permissions": {"deny": ["Read(.env"]}})", R"json({"permissions": {"deny": ["Bash(eval *)"]}})json",
        R"({"permissions": {}, "filesystem": {"denyRead": ["a"]}})"}) {
    import_from(user_file, text);
    EXPECT_TRUE(is_wider()) << text;
  }
}

TEST_F(ClaudeSettings, TooManyPathsAreRefused) {
  const std::string text =
      R"({"sandbox": {"filesystem": {"denyRead": [)" + join(Strings(10001, R"("a")"), ",") + "]}}}";
  EXPECT_TRUE(mentions(refusal_of([&] { import_from(project_file, text); }), "more than 10000 paths"));
}

}  // namespace
}  // namespace sbx
