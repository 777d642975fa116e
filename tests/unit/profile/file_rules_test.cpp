#include "profile/file_fixture.h"

namespace sbx {
namespace {

using enum Effect;
using FileRules = FileFixture;

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

TEST_F(FileRules, DeepestRuleWinsWhateverItsLayer) {
  folders({"a/b/c/d"});
  ask(none, "a", 3);
  ask(write, "a/b", 1);
  ask(none, "a/b/c", 2);
  ask(read, "a/b/c/d", 1);
  EXPECT_EQ(verdict(Operation::list, "a"), Verdict::hidden);
  EXPECT_TRUE(writes("a/b/new"));
  EXPECT_FALSE(reads("a/b/c/key"));
  EXPECT_TRUE(reads("a/b/c/d/file"));
  EXPECT_EQ(verdict(Operation::write, "a/b/c/d/file"), Verdict::read_only);
}

TEST_F(FileRules, OnOnePathLaterLayerWinsThenNoneThenWrite) {
  folders({"a"});
  ask(write, "a");
  ask(read, "./a/");
  EXPECT_TRUE(writes("a/x"));
  ask(none, "a//.");
  EXPECT_FALSE(reads("a/x"));
  ask(read, "a", 2);
  EXPECT_EQ(verdict(Operation::write, "a/x"), Verdict::read_only);
}

TEST_F(FileRules, NoGrantOpensWhatTheCeilingDenies) {
  folders({"a/b"});
  ask(none, "a", FileRule::ceiling);
  ask(write, "a/b");
  EXPECT_FALSE(reads("a/b/x"));
  EXPECT_EQ(advice(Operation::read, "a/b/x"), Strings());
}

TEST_F(FileRules, ProtectionBeatsDeeperGrantsAndOpensNothing) {
  folders({"lib/out"});
  ask(protect, "lib");
  ask(write, "lib/out", 9);
  ask(none, "key");
  ask(protect, "key", 9);
  EXPECT_EQ(verdict(Operation::write, "lib/out/x"), Verdict::is_protected);
  EXPECT_TRUE(reads("lib/out/x"));
  EXPECT_FALSE(reads("key"));
}

TEST_F(FileRules, PatternsMatchDotfilesAndAnyDepth) {
  ask(none, "**/*.env");
  ask(protect, "gen/*/out");
  for (const char* path : {".env", "a/b/prod.env", "a/x.env/inside"}) EXPECT_FALSE(reads(path)) << path;
  for (const char* path : {"env", "a/.env.example", "../out/.env"}) EXPECT_TRUE(reads(path)) << path;
  EXPECT_FALSE(writes("gen/a/out/x"));
  EXPECT_TRUE(writes("gen/a/b/out"));
}

TEST_F(FileRules, OnlyStarsInTheKeyItselfAreWildcards) {
  places.home = top + "/h*";
  ask(none, "~/key");
  ask(none, "[ab] ?\\\xff");
  EXPECT_FALSE(reads("../h*/key"));
  EXPECT_TRUE(reads("../home/key"));
  EXPECT_FALSE(reads("[ab] ?\\\xff"));
  EXPECT_TRUE(reads("a x\\\xff"));
}

TEST_F(FileRules, BadKeysAreRefusedByName) {
  const std::vector<std::tuple<Effect, std::string, std::string>> cases = {
      {write, "a/*", "a/*"},         {read, ":nope/x", ":nope"},
      {none, "~bob/x", "~bob"},      {none, "", "empty"},
      {none, "*/../x", "wildcard"},  {none, std::string("a\0b", 3), "zero byte"},
      {none, "/dev/null", "usable"}, {none, "/proc/self/environ", "each process"}};
  for (const auto& [effect, key, word] : cases) {
    ask(effect, key);
    EXPECT_TRUE(mentions(refusal(), word)) << key << ": " << refusal();
    requests.paths.pop_back();
  }
  EXPECT_EQ(refusal(), "");
}

TEST_F(FileRules, WithNoHomeOnlyTheUsersOwnRestrictionsAreRefused) {
  places = {};
  ask(write, "~/data");
  ask(write, ":cache");
  requests.paths.push_back({.key = "~/.ssh", .effect = none, .kind = PathKind::credential, .layer = 1});
  EXPECT_EQ(refusal(), "");
  ask(none, "~/key");
  EXPECT_TRUE(mentions(refusal(), "no home"));
}

TEST_F(FileRules, RulesHoldOnMissingPaths) {
  file("../out/one");
  ask(write, "../out/one");
  ask(write, "../out/absent");
  ask(protect, "x/y/absent");
  EXPECT_TRUE(writes("../out/one"));
  EXPECT_TRUE(writes("../out/absent"));
  EXPECT_FALSE(writes("../out/beside"));
  EXPECT_FALSE(writes("x/y/absent"));
  EXPECT_TRUE(may(Operation::change, "x/y"));
}

TEST_F(FileRules, NothingCanBeSwappedInOnTheWayToARule) {
  folders({"root"});
  ask(protect, "x/y/absent");
  ask(write, "root");
  EXPECT_EQ(verdict(Operation::plant, "x"), Verdict::pinned);
  EXPECT_EQ(verdict(Operation::replace, "x/y"), Verdict::pinned);
  EXPECT_EQ(verdict(Operation::remove, "root"), Verdict::pinned);
  EXPECT_FALSE(moves_freely("x", "z"));
  EXPECT_TRUE(moves_freely("a", "x/b"));
}

TEST_F(FileRules, DirectoryCannotLeaveAPatternsReach) {
  ask(write, "../out");
  ask(none, "**/*.env");
  EXPECT_TRUE(moves_freely("a", "b/c"));
  EXPECT_FALSE(moves_freely("a", "../out/a"));
}

TEST_F(FileRules, RestrictionCoversLinkAndTargetEvenIfDangling) {
  folders({"real"});
  link("alias", "real");
  link("first", "second");
  link("second", "nowhere");
  ask(none, "alias/key");
  ask(protect, "first");
  EXPECT_FALSE(reads("real/key"));
  EXPECT_TRUE(writes("real/other"));
  EXPECT_EQ(verdict(Operation::remove, "alias"), Verdict::pinned);
  for (const char* path : {"first", "second", "nowhere"}) EXPECT_FALSE(may(Operation::change, path)) << path;
}

TEST_F(FileRules, DotDotAfterALinkIsTheTargetsParent) {
  folders({"a/b"});
  link("alias", "a/b");
  ask(none, "alias/../key");
  EXPECT_FALSE(reads("a/key"));
  EXPECT_TRUE(reads("key"));
  EXPECT_EQ(verdict(Operation::plant, "a/b"), Verdict::pinned);
}

TEST_F(FileRules, LinkLoopIsHeldInPlace) {
  link("loop", "loop");
  ask(none, "loop/key");
  EXPECT_FALSE(may(Operation::remove, "loop"));
}

TEST_F(FileRules, GrantFollowsALinkThatNoCommandCouldHaveMade) {
  link("../alias", "out");
  ask(write, "../alias");
  EXPECT_TRUE(writes("../out/x"));
}

TEST_F(FileRules, WriteGrantThroughAPlantedLinkMustStayInside) {
  folders({"real", "secret"});
  link("inside", "real");
  link("outside", "../out");
  link("hidden", "secret");
  ask(none, "secret");
  ask(write, "inside", 2);
  EXPECT_EQ(refusal(), "");
  for (const char* name : {"outside", "hidden"}) {
    ask(write, name, 2);
    EXPECT_TRUE(mentions(refusal(), "the link " + at(name))) << name;
    requests.paths.pop_back();
  }
}

TEST_F(FileRules, TwoPlantedLinksCannotVouchForEachOther) {
  link("a", "../out");
  link("b", "../out");
  ask(write, "a");
  ask(write, "b");
  EXPECT_NE(refusal(), "");
}

TEST_F(FileRules, ReadGrantThroughAPlantedLinkIsSkipped) {
  link("docs", "../out");
  ask(none, "../out");
  ask(read, "docs", 2);
  EXPECT_FALSE(reads("../out/key"));
  ask(read, "../out", 2);
  EXPECT_TRUE(reads("../out/key"));
}

TEST_F(FileRules, DefaultNamesAreProtectedAtEachTopAndNowhereElse) {
  ask(write, "../out");
  for (const char* path : {".mcp.json", ".vscode/x", ".claude/hooks/x", "../out/.envrc"}) {
    EXPECT_EQ(verdict(Operation::write, path), Verdict::is_protected) << path;
  }
  for (const char* path : {".claude/notes", "node_modules/p/.vscode/x", ".vscodex"}) EXPECT_TRUE(writes(path)) << path;
  EXPECT_FALSE(may(Operation::replace, ".claude"));
}

TEST_F(FileRules, AdviceLiftsExactlyTheProtectionThatRefused) {
  folders({"dotfiles"});
  link(".claude", "dotfiles");
  repository("nested/.git");
  for (const char* path : {".idea/x", "dotfiles/hooks/x", "nested/.claude/skills/x"}) {
    const Strings flags = advice(Operation::write, path);
    ASSERT_EQ(flags.size(), 2) << path;
    EXPECT_EQ(flags[0], "--unprotect");
    requests.lifted.push_back({.key = flags[1]});
    EXPECT_TRUE(writes(path)) << path;
  }
  for (const char* path : {".vscode/x", "dotfiles/skills/x", "nested/.idea"}) EXPECT_FALSE(writes(path)) << path;
}

TEST_F(FileRules, LiftingAFolderLiftsItsDefaultNamesButNoExplicitRule) {
  repository(".git");
  requests.lifted = {{.key = ".claude"}};
  ask(protect, ".claude/hooks");
  EXPECT_TRUE(writes(".claude/settings.json"));
  EXPECT_FALSE(writes(".claude/hooks/x"));
  EXPECT_EQ(advice(Operation::write, ".claude/hooks/x"), Strings());
}

TEST_F(FileRules, LinkUnderALiftedNameLiftsNothingElse) {
  link(".vscode", ".mcp.json");
  link("sub", ".");
  requests.lifted = {{.key = ".vscode"}, {.key = "sub/.idea"}};
  EXPECT_FALSE(writes(".mcp.json"));
  EXPECT_FALSE(writes(".idea"));
  EXPECT_TRUE(may(Operation::remove, ".vscode"));
}

TEST_F(FileRules, NoGrantOpensSbxsOwnFiles) {
  folders({"../home/state/log", "../home/config"});
  for (const char* key : {"~", "~/state", "~/state/log", "~/config"}) ask(write, key, 5);
  ask(write, installation_root());
  EXPECT_FALSE(reads("../home/state/log/x"));
  EXPECT_FALSE(writes("../home/config/profiles/default.toml"));
  EXPECT_FALSE(writes(installation_root() + "/bin/sbx-shim"));
  EXPECT_TRUE(writes(installation_root() + "/bin/other"));
}

TEST_F(FileRules, OnlyTheHarmlessDevicesOpen) {
  link(".bashrc", "/dev/null");
  ask(protect, "/");
  EXPECT_TRUE(writes("/dev/null"));
  EXPECT_FALSE(may(Operation::change, "/dev/null"));
  EXPECT_TRUE(may(Operation::list, "/dev"));
  EXPECT_FALSE(reads("/dev/sda"));
  EXPECT_FALSE(reads("/dev/pts/0"));
}

TEST_F(FileRules, SystemLeavesTheRestHidden) {
  requests.paths.erase(requests.paths.begin());
  ask(read, ":system");
  EXPECT_TRUE(reads("/usr/bin/env"));
  EXPECT_FALSE(reads("../out/x"));
}

TEST_F(FileRules, PrivateTemporaryDirectoryOnlyWhereTheUsualOneIsNotWritable) {
  environment["TMPDIR"] = at("../out");
  Places shared = places;
  const FilePolicy policy = expand_file_rules(requests, environment, places);
  EXPECT_TRUE(places.tmpdir_is_private);
  EXPECT_FALSE(std::filesystem::exists(places.private_tmp));
  EXPECT_TRUE(writes(places.private_tmp + "/.git/hooks/x"));

  ask(write, ":tmp");
  std::ignore = expand_file_rules(requests, environment, shared);
  EXPECT_EQ(shared.private_tmp, "");
  EXPECT_TRUE(writes("../out/.vscode"));
}

TEST_F(FileRules, PrivateTemporaryDirectoryIsNotWhereAnotherSandboxCouldSwapItsParent) {
  folders({"tmp"});
  requests.needs_private_tmp = true;
  environment["TMPDIR"] = at("tmp");
  std::ignore = expand_file_rules(requests, environment, places);
  EXPECT_NE(places.private_tmp, "");
  EXPECT_NE(parent_path(places.private_tmp), at("tmp"));
}

TEST_F(FileRules, FolderThatCannotBeSearchedOnTheWayToARuleKeepsItsMode) {
  folders({"closed"});
  ask(none, "closed/link/key");
  EXPECT_TRUE(may(Operation::change, "closed"));
  std::filesystem::permissions(at("closed"), std::filesystem::perms::none);
  if (stat_at(AT_FDCWD, at("closed") + "/.")) GTEST_SKIP() << "this user can search any folder";
  EXPECT_FALSE(may(Operation::change, "closed"));
}

TEST_F(FileRules, EachWorkspaceHasItsOwnUnguardedCache) {
  ask(write, ":cache");
  Places other = places;
  std::ignore = expand_file_rules(requests, environment, places);
  ASSERT_TRUE(is_within(places.cache, at("../home/.cache/sbx")));
  repository(places.cache + "/dep/.git");
  EXPECT_TRUE(writes(places.cache + "/dep/.git/hooks/x"));
  EXPECT_FALSE(moves_freely("lib", places.cache + "/lib"));

  folders({"../out/w"});
  requests.workspace = at("../out/w");
  std::ignore = expand_file_rules(requests, environment, other);
  EXPECT_NE(other.cache, places.cache);
}

TEST_F(FileRules, AdviceForANewPathIsThatPathUnlessItIsTemporary) {
  EXPECT_EQ(advice(Operation::write, "../out/a/b"), Strings({"--write", at("../out/a/b")}));
  for (const char* name : {"../out/sedX3kq9a", "../out/data.lock", "../out/data.tmp.17"}) {
    EXPECT_EQ(advice(Operation::write, name), Strings({"--write", at("../out")})) << name;
  }
}

TEST_F(FileRules, AdviceIsGivenOnlyWhereItWouldWork) {
  file("../out/a*b/file");
  file("key");
  EXPECT_EQ(advice(Operation::write, "../out/a*b/file"), Strings({"--write", at("../out")}));
  EXPECT_EQ(advice(Operation::replace, "../out/.envrc"),
            Strings({"--write", at("../out"), "--unprotect", at("../out/.envrc")}));
  ask(none, "absent");
  EXPECT_EQ(advice(Operation::write, "absent"), Strings({"--write", at("absent")}));
  ask(none, "key");
  EXPECT_EQ(advice(Operation::read, "key"), Strings({"--read", at("key")}));
  requests.paths.back().origin = "--deny";  // a profile may have any name
  EXPECT_EQ(advice(Operation::read, "key"), Strings({"--read", at("key")}));
  requests.paths.back().source = RuleSource::flag;
  EXPECT_EQ(advice(Operation::read, "key"), Strings());
}

class CaseBlindDisk : public PathDisk {
 public:
  CaseBlindDisk() : PathDisk("") {}
  [[nodiscard]] bool ignores_case(std::string_view /*directory*/) const override { return true; }
};

TEST_F(FileRules, WhereCaseIsIgnoredAnotherSpellingOnlyLosesAccess) {
  folders({"\u00e9"});
  ask(none, "secrets");
  ask(none, "\u00fc");
  ask(read, "\u00e9", 2);
  ask(write, "../out");
  const FilePolicy policy = expand();
  const FileTree tree(policy);
  const auto allows = [&](Operation operation, const std::string& path) {
    return decide(operation, tree.match(at(path), CaseBlindDisk(), operation)) == Verdict::allowed;
  };
  for (const char* path : {"SECRETS/x", "\u017fecrets/x", "\u00fc/x"}) EXPECT_FALSE(allows(Operation::read, path));
  for (const char* path : {".MCP.json", ".GIT/config", "../OUT/x"}) EXPECT_FALSE(allows(Operation::write, path));
  EXPECT_TRUE(allows(Operation::write, "Other"));
  EXPECT_TRUE(writes("SECRETS/x"));
}

}  // namespace
}  // namespace sbx
