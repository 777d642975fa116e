#include <gtest/gtest.h>

#include "hook/invocation.h"
#include "hook/shared_folder.h"
#include "hook/shell_plan.h"

namespace sbx::shell {
namespace {

TEST(Invocation, FindsTheTextBehindOptions) {
  EXPECT_EQ(read_invocation({"sh", "-eo", "pipefail", "-c", "-l", "text", "name"}).text, "text");
  EXPECT_EQ(read_invocation({"fish", "--command=text"}).text, "text");
  EXPECT_EQ(read_invocation({"fish", "--command", "text"}).text, "text");
}

TEST(Invocation, TellsAScriptFromStandardInput) {
  EXPECT_EQ(read_invocation({"sh", "--", "-c", "x"}).script, "-c");
  EXPECT_EQ(read_invocation({"sh", "script", "-c", "x"}).script, "script");
  EXPECT_TRUE(read_invocation({"sh", "-s", "argument"}).reads_stdin());
  EXPECT_TRUE(read_invocation({"bash", "--rcfile", "file", "-o"}).reads_stdin());
}

TEST(FirstLine, MayFollowCommentsAndHaveOptions) {
  for (const char* text : {"eval \"$(sbx-shell init)\"", "#!/bin/sh\n\n eval \"$(/opt/sbx-shell init -C $(pwd))\"; x",
                           "eval (sbx-shell init fish) || exit", "eval $(sbx-shell init) # why\nx"}) {
    EXPECT_TRUE(starts_with_hook(text)) << text;
  }
}

TEST(FirstLine, IsNotOneThatFollowsACommandOrRunsInASubshell) {
  for (const char* text : {"", "x; eval \"$(sbx-shell init)\"", "eval \"$(x)\"; eval \"$(sbx-shell init)\"",
                           "eval \"$(x;sbx-shell init)\"", "eval \"$(sbx-shell init)\" | x",
                           "eval \"$(sbx-shell init)\" & x", "eval \"$(sbx-shell init"}) {
    EXPECT_FALSE(starts_with_hook(text)) << text;
  }
}

TEST(Wiping, SparesWhatTheShellMayStillNeed) {
  const Environment after{{"KEPT", "a value-that-is-kept-too"}, {"MASKED", "the-stand-in-of-a-secret"}};
  const Environment before{{"A_TOKEN", "long-enough-to-be-wiped"}, {"SHORT_KEY", "true"},
                           {"KEY_FILE", "/proc/self/mountinfo"},   {"B_TOKEN", "value-that-is-kept-too"},
                           {"PLAIN", "dropped-but-not-a-secret"},  {"MASKED", "a-secret-by-the-policy"}};
  EXPECT_EQ(values_to_wipe(before, after, {"MASKED"}), (Strings{"long-enough-to-be-wiped", "a-secret-by-the-policy"}));
}

TEST(Group, DependsOnThePolicyButNotOnWhereAShellStarts) {
  const auto policy_for = [](const std::string& folder) {
    return Policy{.places = {.start = folder, .private_tmp = folder},
                  .files = {.workspace = "/", .rules = {{.path = folder, .effect = Effect::write}}}};
  };
  Policy wider = policy_for("/a");
  wider.network.enabled = true;
  EXPECT_EQ(group_name(policy_for("/a")), group_name(policy_for("/b")));
  EXPECT_NE(group_name(policy_for("/a")), group_name(wider));
}

}  // namespace
}  // namespace sbx::shell
