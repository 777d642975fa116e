"""Submodules, sparse checkouts, worktrees and hook managers need no more than `commit`, and leave no trap."""

import shutil

import pytest

from harness import snapshot

COMMIT = ["--git", "commit"]


def quietly(box, text, flags=COMMIT, **keywords):
    """The failure at the end makes sbx print every denial."""
    done = box.sh(text + "\nexit 99", flags=flags, **keywords).expect(99)
    assert "sbx:" not in done.stderr and "denied" not in done.stderr, done.stderr


def test_a_hook_can_use_the_index_of_commit_all(box):
    box.prepare(r"""
        printf '#!/bin/sh -e\ngit write-tree; git stash create; touch made; git add made\n' > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit
    """)
    quietly(box, "echo more >> README; git commit -qam more; git cat-file -e @:made")


def test_status_and_stash_meet_no_denial(box):
    quietly(box, "touch README; git status", flags=[])
    quietly(box, "echo more >> README; git stash -q; git stash pop -q")


def test_a_push_that_leaves_the_upstream_unset_says_so(box):
    box.prepare("git clone -q --bare . $OUTSIDE/origin.git; git remote add origin $OUTSIDE/origin.git")
    flags = ["--write", box.outside]
    done = box.sh("git push -qu origin main", flags=flags).expect(0)
    assert "config.lock" in done.stderr and "--git commit" in done.stderr
    quietly(box, "git push -qu origin main; git config branch.main.remote", flags=flags + COMMIT)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_read_only_git_can_hash_an_edited_lfs_file(box):
    box.prepare("git lfs install; git lfs track '*.bin'; echo one > a.bin; git add .; git commit -qm lfs")
    box.prepare("echo two > a.bin")
    stored = list(box.workspace.glob(".git/lfs/objects/*/*/*"))
    assert box.sh("git status --short; git diff --name-only").expect(0).stdout == " M a.bin\na.bin\n"
    assert list(box.workspace.glob(".git/lfs/objects/*/*/*")) == stored
    box.prepare("git commit -qam two; git lfs fsck")


# A fresh clone whose submodules, one of which has its own, are not set up.
SUBMODULES = """
    git config --global protocol.file.allow always
    for name in inner lib; do git clone -q . $OUTSIDE/$name; done
    git -C $OUTSIDE/lib submodule -q add $OUTSIDE/inner; git -C $OUTSIDE/lib commit -qm inner
    git remote add origin $OUTSIDE/parent
    git submodule -q add ../lib deps/config; git submodule -q add $OUTSIDE/inner plain; git commit -qm submodules
    git submodule -q deinit --all; rm -rf .git/modules
    printf '#!/bin/sh\\ntouch %s/ran\\n' "$OUTSIDE" > payload; chmod +x payload
"""


def test_submodules_can_be_set_up_and_worked_in(box):
    box.prepare(SUBMODULES)
    quietly(box, "git submodule -q update --init --recursive; test -e deps/config/inner/README -a -e plain/README")
    quietly(box, "git submodule -q update --init --recursive; git -C plain commit -q --allow-empty -m later")
    quietly(box, "git commit -q --allow-empty -m inside", cwd=box.workspace / "deps/config")
    box.sh("rm -rf .git/modules/plain", flags=COMMIT).expect_failure()
    box.prepare("git submodule foreach --recursive git fsck; git commit -qam moved; git -C plain log | grep -q later")


def test_a_submodule_that_was_put_away_can_come_back(box):
    box.prepare(SUBMODULES + "git submodule -q update --init; git submodule -q deinit --all")
    quietly(box, "git submodule -q update --init; test -e plain/README")


def test_a_failed_submodule_clone_can_be_tried_again(box):
    box.prepare(SUBMODULES + "mv $OUTSIDE/inner $OUTSIDE/away; mkdir $OUTSIDE/inner")
    box.sh("git submodule -q update --init plain", flags=COMMIT).expect_failure()
    box.prepare("mv -T $OUTSIDE/away $OUTSIDE/inner")
    quietly(box, "git submodule -q update --init plain; test -e plain/README")


SUBMODULE_TRAPS = {
    "hook": "git submodule -q update --init; cp payload .git/modules/plain/hooks/pre-commit",
    "config": "git submodule -q update --init; git -C plain config core.fsmonitor $PWD/payload",
    "hook before the rest": "mkdir -p .git/modules/plain/hooks; cp payload .git/modules/plain/hooks/pre-commit; "
                            "git clone -q --bare --template= $OUTSIDE/inner b; git -C b config core.bare false; "
                            "cp -r b/* .git/modules/plain; echo 'gitdir: ../.git/modules/plain' > plain/.git",
    "own repository": "git init -q plain; cp payload plain/.git/hooks/pre-commit",
    "update command": "git submodule -q init; git config submodule.plain.update !$PWD/payload",
}


@pytest.mark.parametrize("way", SUBMODULE_TRAPS)
@pytest.mark.parametrize("mode", ["commit", "write"])
def test_only_write_mode_can_leave_a_program_in_a_new_submodule(box, mode, way):
    box.prepare(SUBMODULES)
    assert "finished" in box.sh(f"set +e; {SUBMODULE_TRAPS[way]}; echo finished", flags=["--git", mode]).stdout
    box.prepare("""set +e; test -e plain/.git && git -C plain commit --allow-empty -m outside
                   git submodule update; git -C plain commit --allow-empty -m x; git submodule update; true""")
    assert (box.outside / "ran").exists() == (mode == "write")


def test_a_submodule_gets_no_other_address_than_gitmodules_names(box):
    box.prepare(SUBMODULES)
    box.sh("git config submodule.plain.url $OUTSIDE/lib", flags=COMMIT).expect_failure()
    box.prepare("! git config submodule.plain.url")
    quietly(box, "git config submodule.plain.url $OUTSIDE/inner")


def test_commit_with_a_separate_git_folder_that_is_the_workspaces_own(box):
    box.prepare("git init -q --separate-git-dir $OUTSIDE/store; mkdir ../other; cp .git README ../other")
    box.sh("git commit -q --allow-empty -m claimed", flags=COMMIT, cwd=box.top / "other").expect(128)
    box.sh("touch $OUTSIDE/store/hooks/pre-commit", flags=COMMIT).expect_failure()
    quietly(box, "echo more >> README; git commit -qam more")
    assert box.prepare("git log --format=%s").stdout.split() == ["more", "first"]


def test_sparse_checkouts_come_and_go(box):
    box.prepare("mkdir docs; touch docs/page; git add .; git commit -qm docs")
    quietly(box, """
        git sparse-checkout set --cone --sparse-index src; test ! -e docs
        git worktree add -q tree; test ! -e tree/docs; git -C tree sparse-checkout add docs; git worktree remove tree
        git sparse-checkout disable; test -e docs/page
    """)
    for change in ["--worktree core.fsmonitor ./x", "--unset extensions.worktreeConfig"]:
        box.sh(f"git config {change}", flags=COMMIT).expect_failure()
    box.prepare("git config extensions.worktreeConfig; ! git config core.fsmonitor")


WORKTREES = """
    mkdir .vscode .claude .husky; touch .vscode/settings.json .claude/settings.json .husky/pre-commit
    ln -s src .agents; git add .; git commit -qm settings; git config core.hooksPath .husky
"""


@pytest.mark.parametrize("maker", ["user", "sandbox"])
def test_a_worktree_can_be_removed(box, maker):
    box.prepare(WORKTREES)
    (box.prepare if maker == "user" else lambda text: quietly(box, text))("git worktree add -q tree")
    quietly(box, "git worktree remove tree; test ! -e tree -a ! -e .git/worktrees/tree")


def test_only_git_removes_a_worktree_and_only_the_record_of_a_missing_one(box):
    box.prepare(WORKTREES + "git worktree add -q tree; git worktree add -q ../gone; rm -r ../gone")
    kept = [box.workspace / path for path in ("tree/.vscode", "tree/.git", ".vscode", ".git/worktrees/tree/commondir")]
    before = [snapshot(path) for path in kept]
    box.sh("rm -rf tree .git/worktrees/*/commondir", flags=COMMIT).expect_failure()
    box.sh("""
        cp /usr/bin/perl git
        ./git -e 'print unlink(".vscode/settings.json", ".git/worktrees/tree/commondir", ".git/config")' worktree remove
    """, flags=COMMIT).expect(0)
    assert [snapshot(path) for path in kept] == before
    quietly(box, "git worktree prune; test ! -e .git/worktrees/gone")


def test_a_worktree_beside_the_workspace_needs_a_grant_on_that_path_alone(box):
    box.prepare(WORKTREES)
    flags = [*COMMIT, "--write", "../beside"]
    box.sh("git worktree add -q ../beside", flags=COMMIT).expect_failure()
    quietly(box, "git worktree add -q ../beside; git -C ../beside commit -q --allow-empty -m x", flags=flags)
    box.prepare('test -z "$(git -C ../beside status --short)" -a -e ../beside/.vscode/settings.json')
    quietly(box, "git worktree remove ../beside; test ! -e .git/worktrees/beside", flags=flags)
    assert not any((box.top / "beside").glob("*"))


@pytest.mark.parametrize("folder", [".husky/_", ".git/hooks"])
def test_a_hook_manager_may_write_its_hooks_again_but_no_others(box, folder):
    install = f"echo stub > {folder}/pre-commit; chmod 755 {folder}/pre-commit"
    box.prepare(f"mkdir -p {folder}; git config core.hooksPath {folder}; {install}; echo x > {folder}/husky.sh")
    before = snapshot(box.workspace / folder)
    quietly(box, f"git config core.hooksPath {folder}; {install}; rm -f .husky/_/husky.sh; echo x > {folder}/husky.sh")
    other = box.sh(install.replace("stub", "other"), flags=COMMIT)
    assert f"denied write {box.workspace}/{folder}/pre-commit" in other.stderr
    for change in [f"chmod 644 {folder}/pre-commit", f"rm {folder}/pre-commit", f"echo stub > {folder}/pre-push"]:
        box.sh(change, flags=COMMIT).expect_failure()
    assert snapshot(box.workspace / folder) == before
