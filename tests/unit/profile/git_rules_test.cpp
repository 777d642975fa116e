#include "profile/file_fixture.h"

namespace sbx {
namespace {

class GitRules : public FileFixture {
 protected:
  // The workspace becomes a linked worktree of `common`.
  void link_worktree(const std::string& common, const std::string& points_back_to) {
    file(common + "/worktrees/w/HEAD");
    file(common + "/worktrees/w/commondir", "../..\n");
    file(common + "/worktrees/w/gitdir", points_back_to + "\n");
    file(".git", "gitdir: " + at(common) + "/worktrees/w\n");
  }
};

TEST_F(GitRules, TopIsTheNearestFolderThatGitWouldAccept) {
  repository(".git");
  folders({"a/.git", "a/b"});
  file("c/.git", "gitdir: x\n");
  EXPECT_EQ(work_tree_top(at("a/b")), at("."));
  EXPECT_EQ(work_tree_top(at("c")), at("c"));
}

TEST_F(GitRules, ReadOnlyHoldsEveryRepositoryAtAnyDepth) {
  repository(".git");
  repository("a/b/lib/.git");
  for (const char* path : {".git/index", "a/b/lib/.git/index", "a/b/lib/.mcp.json"}) EXPECT_FALSE(writes(path)) << path;
  for (const char* path : {".git/lfs/tmp/x", "a/b/lib/file", "a/.vscode"}) EXPECT_TRUE(writes(path)) << path;
  EXPECT_TRUE(moves_freely("a", "z"));
  EXPECT_EQ(advice(Operation::write, ".git/index.lock"), Strings({"--git", "commit"}));
}

TEST_F(GitRules, AdviceNamesTheModeThatWouldAllowIt) {
  repository(".git");
  for (const char* path : {".git/hooks/x", ".git/config", ".git/commondir"}) {
    EXPECT_EQ(advice(Operation::write, path), Strings({"--git", "write"})) << path;
  }
  EXPECT_EQ(advice(Operation::write, ".git/refs/heads/hooks/x.lock"), Strings({"--git", "commit"}));
}

TEST_F(GitRules, CommitIsAListOfWhatMayChange) {
  requests.git = GitMode::commit;
  repository(".git");
  repository(".git/modules/a/b");
  for (const std::string git : {".git/", ".git/modules/a/b/"}) {
    for (const char* name : {"index.lock", "objects/ab/cd", "refs/heads/x", "COMMIT_EDITMSG", "config.lock"}) {
      EXPECT_TRUE(writes(git + name)) << git << name;
      EXPECT_FALSE(may(Operation::plant, git + name)) << git << name;
    }
    for (const char* name : {"hooks/x", "config", "commondir", "config.worktree", "objects/info/alternates", "HEAD",
                             "info/attributes", "rebase-merge/git-rebase-todo", "unheard-of"}) {
      EXPECT_FALSE(writes(git + name)) << git << name;
    }
    for (const char* name : {"", "HEAD", "objects", "refs", "config"}) {
      EXPECT_FALSE(may(Operation::remove, git + name)) << git << name;
    }
  }
}

TEST_F(GitRules, WriteModeStillGuardsTheDefaultNames) {
  requests.git = GitMode::write;
  repository(".git", "[core]\nhooksPath = hooks\n");
  EXPECT_TRUE(writes(".git/hooks/x"));
  EXPECT_TRUE(writes("hooks/x"));
  EXPECT_FALSE(writes(".gitmodules"));
}

TEST_F(GitRules, MakingTheTopRepositoryNeedsCommit) {
  EXPECT_TRUE(may(Operation::change, "sub/.git"));
  EXPECT_FALSE(may(Operation::change, ".git"));
  EXPECT_EQ(advice(Operation::change, ".git"), Strings({"--git", "commit"}));
  requests.git = GitMode::commit;
  EXPECT_TRUE(may(Operation::change, ".git"));
  requests.new_repositories = false;
  EXPECT_FALSE(may(Operation::change, "sub/.git"));
}

TEST_F(GitRules, OwnRepositoryTakesCommitsButNoHookUntilItIsTheWorkspace) {
  repository("lib/.git");
  record_as_own("lib/.git");
  EXPECT_FALSE(writes("lib/.git/hooks/x"));
  EXPECT_TRUE(writes("lib/.git/index"));
  EXPECT_TRUE(writes("lib/.vscode"));
  ask(Effect::write, at("."));
  folders({"lib/src"});
  for (const char* workspace : {"lib", "src"}) {
    requests.workspace = at(workspace);
    EXPECT_FALSE(writes(top + "/w/lib/.git/index")) << workspace;
  }
}

TEST_F(GitRules, PointerAndLinkTargetsAreGitDirectories) {
  repository("store/top");
  link("alias", "store");
  file(".git", "gitdir: alias/top\r\n");
  EXPECT_FALSE(writes("store/top/hooks/x"));
  EXPECT_FALSE(writes(".git"));
  EXPECT_FALSE(may(Operation::remove, "alias"));
  EXPECT_TRUE(writes("store/other"));
  std::filesystem::remove(at(".git"));
  link(".git", "store/top");
  EXPECT_FALSE(writes("store/top/hooks/x"));
  EXPECT_FALSE(may(Operation::remove, ".git"));
}

TEST_F(GitRules, WhatConfigNamesIsProtectedWithIt) {
  repository(".git", "[include]\npath = ../team.cfg\n[includeIf \"onbranch:x\"]\npath = ../absent.cfg\n");
  file("team.cfg", "[Core]\nHooksPath = .husky\n[include]\npath = team.cfg\npath = conf/more.cfg\n");
  file("../home/.gitconfig", "not config\n[core]\nhooksPath = global-hooks\n");
  folders({".husky"});
  link(".husky/pre-push", "../scripts/push");
  link(".git/hooks/pre-commit", "../../scripts/commit");
  for (const char* path :
       {"team.cfg", "absent.cfg", "conf/more.cfg", ".husky/x", "global-hooks/x", "scripts/push", "scripts/commit"}) {
    EXPECT_EQ(verdict(Operation::write, path), Verdict::is_protected) << path;
  }
  EXPECT_TRUE(writes("scripts/other"));
  requests.lifted = {{.key = advice(Operation::write, ".husky/x").at(1)}};
  EXPECT_TRUE(writes(".husky/x"));
}

TEST_F(GitRules, SubmoduleCannotBeSwappedForANewRepository) {
  repository(".git");
  file(".gitmodules", "[submodule \"s\"]\npath = deps/s\n");
  EXPECT_FALSE(may(Operation::change, "deps/s/.git"));
  EXPECT_FALSE(moves_freely("deps/s", "deps/t"));
  EXPECT_TRUE(may(Operation::change, "deps/t/.git"));
}

TEST_F(GitRules, LinkedWorktreeEarnsItsCommonDirectoryUnderCommit) {
  repository("../out/.git");
  link_worktree("../out/.git", at(".git"));
  EXPECT_FALSE(writes("../out/.git/objects/x"));
  requests.git = GitMode::commit;
  for (const char* name : {"objects/x", "worktrees/w/index", "worktrees/w/refs"}) {
    EXPECT_TRUE(writes(std::string("../out/.git/") + name)) << name;
  }
  for (const char* name : {"hooks/x", "worktrees/w/commondir", "worktrees/w/gitdir", "../file"}) {
    EXPECT_FALSE(writes(std::string("../out/.git/") + name)) << name;
  }
  ask(Effect::none, "../out");
  EXPECT_FALSE(reads("../out/.git/objects/x"));
}

TEST_F(GitRules, PointerEarnsNothingUnlessARealRepositoryPointsBack) {
  requests.git = GitMode::write;
  repository("../out/.git");
  link_worktree("../out/.git", at("../elsewhere/.git"));
  EXPECT_FALSE(writes("../out/.git/objects/x"));
  file(".git", "gitdir: ../out/.git\n");
  EXPECT_FALSE(writes("../out/.git/objects/x"));
  link_worktree("../home", at(".git"));
  EXPECT_FALSE(writes("../home/x"));
}

TEST_F(GitRules, RepositoryAboveTheWorkspaceTakesCommitsUnlessItIsTheHome) {
  requests.git = GitMode::commit;
  repository("../.git");
  EXPECT_TRUE(writes("../.git/index"));
  EXPECT_FALSE(writes("../.git/hooks/x"));
  places.home = top;
  EXPECT_FALSE(writes("../.git/index"));
}

}  // namespace
}  // namespace sbx
