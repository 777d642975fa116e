#include "rules/commands.h"

#include <gtest/gtest.h>

namespace sbx {
namespace {

Strings words(std::string_view line) {
  const std::vector<std::string_view> pieces = split(line, ' ');
  return {pieces.begin(), pieces.end()};
}

Ruling untrusted(const Strings& argv) { return judge_command({.approval = {.ask = Ask::untrusted}}, argv).ruling; }

TEST(ReadOnlyCommands, NeedNoQuestion) {
  for (const char* line :
       {"ls -la", "/usr/bin/cat a", "git status -sb", "git --no-pager log --oneline -5", "env ls",
        "git diff --stat HEAD~1", "git branch -av", "sed -n p f", "sed -n 1,5p;$p f", "sed -nE /^a/,/b/p f",
        "find . -name x -print", "rg -n --pretty a", "sort -rn -k2 f", "uniq -cf 1 f", "date -u +%s"}) {
    EXPECT_EQ(untrusted(words(line)), Ruling::allow) << line;
  }
}

TEST(ReadOnlyCommands, AreJudgedByTheirArguments) {
  for (const char* line : {"rm f",
                           "./ls",
                           "/tmp/ls",
                           "/usr/bin/../../tmp/ls",
                           "sed -i s/a/b/ f",
                           "sed -n p f -i",
                           "sed -ni p f",
                           "sed --in-pl p f",
                           "sed -n 1wp",
                           "sed -n /a/w/b/p f",
                           "sed -n /[/]/w/p f",
                           "sed 1e f",
                           "sed -n -f script",
                           "sed -n p;wp f",
                           "find . -delete",
                           "find . -exec rm {} +",
                           "find -fprint f",
                           "sort -o f",
                           "sort -rof",
                           "sort --out=f",
                           "sort --compress-prog x",
                           "rg --pre=x a",
                           "rg -nz a",
                           "uniq in out",
                           "uniq - out",
                           "date -s now",
                           "date 01010000",
                           "git",
                           "git push",
                           "git -c core.pager=x log",
                           "git -C elsewhere status",
                           "git log --output=f",
                           "git grep -Ovi a",
                           "git diff --ext-diff",
                           "git branch new",
                           "git branch -D old",
                           "git tag v1",
                           "git remote add a b",
                           "env rm f",
                           "env LD_PRELOAD=x ls",
                           "env -S ls",
                           "./env ls",
                           "hostname new"}) {
    EXPECT_EQ(untrusted(words(line)), Ruling::ask) << line;
  }
}

TEST(ReadOnlyCommands, InShellTextCountOnlyWithNoOperatorOrExpansion) {
  for (const char* text : {"ls -l", "ls *.c", "grep 'a|b $c' \"x y\"", "find . -name '*.c'", "sed -n '1,$p' f"}) {
    EXPECT_EQ(untrusted({"bash", "-lc", text}), Ruling::allow) << text;
  }
  for (const char* text :
       {"ls && rm x", "ls; rm x", "ls\nrm x", "ls > f", "ls | sh", "ls $(rm x)", "ls \"`rm x`\"", "", "ls 'a",
        "PATH=. ls", "find . -del\\ete", "find . -dele''te", "find *", "env find *", "find . -{de,}lete"}) {
    EXPECT_EQ(untrusted({"sh", "-c", text}), Ruling::ask) << text;
  }
}

TEST(CommandRules, TheStrictestMatchWins) {
  const Policy policy{.approval = {.ask = Ask::untrusted},
                      .commands = {{{{"git"}, {"push", "send-email"}}, Ruling::forbid, "Open a review."},
                                   {{{"git"}}, Ruling::allow},
                                   {{{"git"}, {"status"}}, Ruling::ask, "", "p.toml:9"}}};
  EXPECT_EQ(judge_command(policy, words("/opt/git send-email x")).reason, "Open a review.");
  EXPECT_EQ(judge_command(policy, words("git commit")).ruling, Ruling::allow);
  EXPECT_EQ(judge_command(policy, words("git")).ruling, Ruling::allow);
  EXPECT_EQ(judge_command(policy, words("git status")).reason, "the rule at p.toml:9");
  EXPECT_EQ(strictest_rule(policy.commands, words("gitk push")), nullptr);
  EXPECT_EQ(strictest_rule(policy.commands, {}), nullptr);
}

TEST(CommandRules, AWrappedCommandIsForbiddenAtOnceButAskedAboutOnlyAtItsExec) {
  const Policy policy{.commands = {{{{"rm"}}, Ruling::forbid}, {{{"mv"}}, Ruling::ask}}};
  EXPECT_EQ(judge_command(policy, {"sh", "-c", "env A=1 rm x"}).ruling, Ruling::forbid);
  EXPECT_EQ(judge_command(policy, {"sh", "-c", "mv a b"}).ruling, Ruling::allow);
  EXPECT_EQ(foresee_command(policy, {"sh", "-c", "mv a b"}).ruling, Ruling::ask);
  EXPECT_EQ(foresee_command(policy, {"make"}).ruling, Ruling::allow);
}

}  // namespace
}  // namespace sbx
