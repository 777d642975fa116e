#include <gtest/gtest.h>

#include "rules/git/config.h"
#include "rules/git/vetting.h"

namespace sbx {
namespace {

constexpr std::string_view usual = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = /srv/x\n";

bool accepts_added(const std::string& text) { return !vet_git_file(GitPart::config, usual, std::string(usual) + text); }

TEST(GitConfig, ReadsAsGitDoes) {
  const GitConfig config = parse_git_config(
      "\xef\xbb\xbf[Core] Bare ; x\r\n"
      "[A.B]\r\n c = \" x\"y\\\r\n z\\t # gone\n[s \"Q\\\"\"]k=a;b\n[t]e=");
  EXPECT_FALSE(config.exact) << "git takes no comment after a bare name";
  EXPECT_EQ(config.settings, std::vector<GitSetting>({{"a.b.c", " xy z\t"}, {"s.Q\".k", "a"}, {"t.e", ""}}));
  EXPECT_EQ(parse_git_config("[a]\nb\n# c \\\nd=1").settings, std::vector<GitSetting>({{"a.b"}, {"a.d", "1"}}));
}

TEST(GitConfig, DoubtsWhatGitRefuses) {
  for (const char* text : {"[a", "[]", "[a b]", "[a \"b\" ]", "[a]\n1b=1", "[a]\nb=\"x", "[a]\nb=\\x", "[a]\n\fb=1"}) {
    EXPECT_FALSE(parse_git_config(text).exact) << text;
  }
  EXPECT_FALSE(parse_git_config(std::string("[a]\nb=x\0y", 9)).exact);
  EXPECT_TRUE(parse_git_config("[a]\nb=x").exact);
}

TEST(GitVetting, TrackingBranchesComeAndGo) {
  const std::string tracking = "[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n";
  EXPECT_TRUE(accepts_added(tracking));
  EXPECT_EQ(vet_git_file(GitPart::config, std::string(usual) + tracking, usual), std::nullopt);
}

TEST(GitVetting, EveryOtherKeyIsRefused) {
  for (const char* text :
       {"[core]\nfsmonitor = x\n", "[alias]x=!y", "[include]\npath = x\n", "[branch \"a\"]\nmergeOptions = -s x\n",
        "[branch \"a\"]\nremote = ./planted\n", "[branch \"a\"]\nremote = ext::sh\n", "[unheard]\nof = 1\n",
        "[user]\nname = a # \\\n[core]\npager = x\n", "[user]\nname = \"open\n"}) {
    EXPECT_FALSE(accepts_added(text)) << text;
  }
  EXPECT_EQ(vet_git_file(GitPart::config, "", "[core]\npager=x"), "it changes the config key core.pager");
}

TEST(GitVetting, OtherKeysKeepTheirPresenceAndOrder) {
  const std::string before = "[core]\npager = x\npager = cat\n";
  EXPECT_TRUE(vet_git_file(GitPart::config, before, "[core]\npager = cat\npager = x\n"));
  EXPECT_TRUE(vet_git_file(GitPart::config, before, "[core]\npager = x\n"));
  EXPECT_FALSE(vet_git_file(GitPart::config, before, before));
}

TEST(GitVetting, TextThatABranchRenameWouldTurnIntoASettingIsRefused) {
  EXPECT_FALSE(accepts_added("[branch \"a\"]\ndescription = x\\\n[core]\\\npager = y\n"));
  EXPECT_FALSE(accepts_added("[branch \"a] [core] pager = y #\"]\n"));
  EXPECT_FALSE(accepts_added("[branch \"a\"]\n#" + std::string(1022, ' ') + "[core] pager = y\n"));
  EXPECT_TRUE(accepts_added("[branch \"a\"]\ndescription = see [1]\\n\n"));
}

TEST(GitVetting, HeadStaysValid) {
  EXPECT_FALSE(vet_git_file(GitPart::head, "", "ref: refs/heads/\xc3\xa9\n"));
  EXPECT_FALSE(vet_git_file(GitPart::head, "", std::string(40, 'a') + "\n"));
  for (const char* text : {"", "abc\n", "ref: x\n", "ref: refs/../../x\n"}) {
    EXPECT_TRUE(vet_git_file(GitPart::head, "", text)) << text;
  }
}

TEST(GitVetting, RebaseGainsNoExecLine) {
  EXPECT_FALSE(vet_git_file(GitPart::rebase_steps, "", "pick abc exec\n\n# x, exec = run\nfixup -C abc\n"));
  for (const char* text : {"exec y", "pick abc\r\n \tx\ty\n", "unheard-of y"}) {
    EXPECT_TRUE(vet_git_file(GitPart::rebase_steps, "", text)) << text;
  }
  EXPECT_FALSE(vet_git_file(GitPart::rebase_steps, "pick abc\nexec make\n", "exec make\n"));
}

TEST(GitVetting, OnlyBuiltInMergeStrategies) {
  EXPECT_FALSE(vet_git_file(GitPart::merge_strategy, "", "ort\n"));
  EXPECT_TRUE(vet_git_file(GitPart::merge_strategy, "", "x/../../planted\n"));
  EXPECT_FALSE(vet_git_file(GitPart::sequencer_options, "", "[options]\nstrategy = ours\nsignoff = true\n"));
  EXPECT_TRUE(vet_git_file(GitPart::sequencer_options, "", "[options]\nstrategy = planted\n"));
  EXPECT_TRUE(vet_git_file(GitPart::fixed, "", ""));
}

TEST(GitVetting, OnlyTheOptionsThatGitAmPassesOn) {
  EXPECT_FALSE(vet_git_file(GitPart::apply_options, "", " '-C1' '--whitespace=fix'\n"));
  EXPECT_TRUE(vet_git_file(GitPart::apply_options, "", " '-C1' '--build-fake=/x'\n"));
}

bool accepts_in_new(const std::string& text) { return !vet_new_config("config", "", text); }

TEST(NewConfig, TakesWhatCloningWrites) {
  for (const char* address : {"https://a.org/x", "git@a.org:x/y", "ssh://git@[::1]:22/x", "/srv/a::b", "../x"}) {
    EXPECT_TRUE(accepts_in_new(std::string(usual) + "url = " + address + "\nfetch = +refs/*:refs/*\n")) << address;
  }
  EXPECT_TRUE(accepts_in_new("[core]\nfsmonitor = false\n[submodule \"s\"]\nupdate = merge\n"));
}

TEST(NewConfig, TakesNoProgramAndNoOtherPlace) {
  for (const char* text :
       {"[core]\nfsmonitor = x", "[core]\nfsmonitor", "[core]\nworktree = /home", "[core]\nhooksPath = x",
        "[alias]x=!y", "[alias]x=-c a=b y", "[include]\npath = x", "[remote \"a\"]\nurl = ext::sh",
        "[remote \"a\"]\nurl = x://y", "[remote \"a\"]\nurl = -x", "[remote \"a\"]\nvcs = x",
        "[submodule \"s\"]\nupdate = !x", "[unheard]\nof = 1", "[filter \"lfs\"]\nclean = \"git-lfs clean -- %f; x\"",
        "[color]\nxcmd = y", "[gc \"expire\"]\ncmd = y", "[extensions]\nrefStorage = files:///tmp",
        "[core]\nbare = \"open"}) {
    EXPECT_FALSE(accepts_in_new(text)) << text;
  }
}

TEST(NewConfig, KeepsOrLosesWhatWasThere) {
  EXPECT_FALSE(vet_new_config("config", "[core]\npager = x\n", "[core]\npager = x\nbare = true\n"));
  EXPECT_FALSE(vet_new_config("config", "[core]\npager = x\n", ""));
  EXPECT_TRUE(vet_new_config("config", "[core]\npager = x\n", "[core]\npager = y\n"));
}

TEST(NewConfig, PartialCloneRunsNoProgram) {
  const std::string partial = "[remote \"a\"]\npromisor = true\n";
  EXPECT_TRUE(accepts_in_new(partial + "url = https://a.org:8443/x\n"));
  for (const char* address : {"a.org:x", "ssh://a.org/x", "git+ssh://a.org/x", "[::1]:x"}) {
    EXPECT_FALSE(accepts_in_new(partial + "url = " + address + "\n")) << address;
  }
  EXPECT_TRUE(vet_new_config("config.worktree", "", partial));
  for (const char* name : {"--upload-pack=x", "a::b", "a:b"}) {
    EXPECT_FALSE(accepts_in_new("[remote \"" + std::string(name) + "\"]\npromisor = true\n")) << name;
  }
}

TEST(NewConfig, HarmlessPartReadsBackTheSame) {
  const std::string kept = "[core]\nbare\n[branch \"a.\\\"b\"]\ndescription = \" x;\\\\\\n\"\n";
  const std::string part = harmless_part(kept + "[core]\npager = x\n");
  EXPECT_EQ(parse_git_config(part).settings, parse_git_config(kept).settings);
  EXPECT_EQ(parse_git_config(part).settings.size(), 2);
}

}  // namespace
}  // namespace sbx
