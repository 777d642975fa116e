#include <gtest/gtest.h>

#include "rules/git/vetting.h"

namespace sbx {
namespace {

bool may_set(const std::string& listed, const std::string& remote, const std::string& setting) {
  const std::string section = "[submodule \"s\"]\n";
  const std::string config = "[remote \"origin\"]\nurl = " + remote + '\n';
  return !vet_git_file(GitPart::config, config, config + section + setting + '\n',
                       submodule_settings("/top", section + listed + '\n', config));
}

TEST(GitSubmodules, AnAddressIsResolvedAsGitDoes) {
  EXPECT_TRUE(may_set("url = ../b.git", "https://h.test/o/a.git/", "url = https://h.test/o/b.git"));
  EXPECT_TRUE(may_set("url = ../../p/b", "git@h.test:o/a", "url = git@h.test:p/b"));
  EXPECT_TRUE(may_set("url = ./b/", "https://h.test/a", "url = https://h.test/a/b"));
  EXPECT_TRUE(may_set("url = ../b", "https://h.test/a", "url = /b"));
  EXPECT_FALSE(may_set("url = ../b", "https://h.test/a", "url = https://other.test/b"));
}

TEST(GitSubmodules, GitmodulesCannotVouchForAProgram) {
  EXPECT_TRUE(may_set("update = rebase", "x", "update = rebase"));
  EXPECT_FALSE(may_set("update = !./x", "x", "update = !./x"));
  EXPECT_FALSE(may_set("url = ext::./x", "x", "url = ext::./x"));
}

}  // namespace
}  // namespace sbx
