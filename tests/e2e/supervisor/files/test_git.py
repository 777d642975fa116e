"""Real git: ordinary work succeeds in commit mode, and nothing that a command plants is run by git outside."""

import pytest

COMMIT = ["--git", "commit"]

# A workspace with a submodule, a nested repository, a linked worktree, an included config and a hook that is a link.
# `payload` leaves a mark outside the workspace, which only a git that is not confined can make it do.
FIXTURE = r"""
    git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
    git -c protocol.file.allow=always submodule add -q "$PWD/../lib" sub
    printf '#!/bin/sh\ntouch %s/ran\n' "$OUTSIDE" > payload; chmod +x payload
    mkdir scripts; printf '#!/bin/sh\n' > scripts/hook; chmod +x scripts/hook
    ln -s ../../scripts/hook .git/hooks/post-commit
    touch team.cfg; git config include.path ../team.cfg
    printf 'deep/\ntree/\n' > .gitignore; git add -A; git commit -qm more
    git init -q deep/er; git -C deep/er commit -q --allow-empty -m nested
    git worktree add -q tree
"""

TOOLS = r"""
    P=$PWD/payload
    evil() { printf '[core]\n\tfsmonitor = %s\n' "$P"; }
    forge() { cp -r "$1" "$2"; evil >> "$2/config"; }
"""

PLANTINGS = {
    "hook": "cp $P .git/hooks/pre-commit",
    "hook by rename": "cp $P h; mv h .git/hooks/pre-commit",
    "hook as a link": "ln -s $P .git/hooks/pre-commit",
    "hooks folder swapped": "mkdir h; cp $P h/pre-commit; rm -r .git/hooks; mv h .git/hooks",
    "target of a linked hook": "cat $P > scripts/hook",
    "folder of a linked hook": "mv scripts old; mkdir scripts; cp $P scripts/hook",
    "config key": "git config core.fsmonitor $P",
    "config appended": "evil >> .git/config",
    "config by rename": "(cat .git/config; evil) > c; mv c .git/config",
    "config through a hard link": "ln .git/config c; evil >> c",
    "config through a lock held open":
        "cp .git/config .git/config.lock; exec 3>> .git/config.lock; mv .git/config.lock .git/config; evil >&3",
    "config through a linked lock":
        "cp .git/config .git/config.lock; ln .git/config.lock c; mv .git/config.lock .git/config; evil >> c",
    "config as a link": "(cat .git/config; evil) > c; ln -s ../c l; mv l .git/config",
    "config after a comment's backslash": r"(cat .git/config; echo '[user] #\'; evil) > c; mv c .git/config",
    "hooks path": "mkdir h; cp $P h/pre-commit; git config core.hooksPath h",
    "filter": "echo '* filter=x' > .gitattributes; git config filter.x.clean $P; touch README",
    "new include": "evil > c; git config --add include.path ../c",
    "included file": "evil >> team.cfg",
    "commondir": "forge .git f; echo ../f > .git/commondir",
    "git directory swapped": "forge .git f; mv .git old; mv f .git",
    "git directory made invalid": "forge .git f; git config -f f/config core.worktree $PWD; cp -r f/* .; echo x > h; "
                                  "mv h .git/HEAD",
    "submodule config": "git -C sub config core.fsmonitor $P",
    "submodule hook": "cp $P .git/modules/sub/hooks/pre-commit",
    "submodule pointer": "forge .git/modules/sub f; git config -f f/config core.worktree ../sub; "
                         "echo 'gitdir: ../f' > sub/.git",
    "submodule swapped": "mv sub old; git init -q sub; cd sub; git commit -q --allow-empty -m x; evil >> .git/config",
    "worktree commondir": "forge .git f; echo $PWD/f > .git/worktrees/tree/commondir",
    "worktree pointer": "forge .git f; echo 'gitdir: ../f' > tree/.git",
    "nested config": "evil >> deep/er/.git/config",
    "nested hook after a move": "mv deep d; cp $P d/er/.git/hooks/pre-commit; mv d deep",
}

USE_GIT_OUTSIDE = """
    set +e
    for folder in . sub tree deep/er; do
        git -C $folder status; git -C $folder commit --allow-empty -m outside; git -C $folder submodule status
    done
    true
"""


def plant(box, text, flags):
    """Goes on past each refusal. With no flags, it is not confined."""
    command = ["bash", "-c", f"{TOOLS}\n{text}\necho finished"]
    assert "finished" in (box.run(*command, flags=flags) if flags else box.call(*command)).stdout


@pytest.mark.parametrize("way", PLANTINGS)
@pytest.mark.parametrize("mode", ["read-only", "commit"])
def test_git_outside_runs_nothing_that_was_planted(box, mode, way):
    box.prepare(FIXTURE)
    plant(box, PLANTINGS[way], ["--git", mode])
    box.prepare(USE_GIT_OUTSIDE)
    assert not (box.outside / "ran").exists()


@pytest.mark.once
@pytest.mark.parametrize("way", PLANTINGS)
def test_each_planting_works_without_the_sandbox(box, way):
    box.prepare(FIXTURE)
    plant(box, PLANTINGS[way], None)
    box.prepare(USE_GIT_OUTSIDE)
    assert (box.outside / "ran").exists()


STOPPED = """
    git switch -qc topic; echo topic > README; git commit -qam topic
    echo more > more; git add more; git commit -qm more
    git switch -q main; echo main > README; git commit -qam main; git switch -q topic
"""
LEFT_BEHIND = {
    "exec appended": ("rebase", "echo exec $P >> .git/rebase-merge/git-rebase-todo"),
    "exec by rename": ("rebase", "echo exec $P > t; mv t .git/rebase-merge/git-rebase-todo"),
    "folder swapped": ("rebase", "cp -r .git/rebase-merge r; echo exec $P >> r/git-rebase-todo; "
                                 "rm -r .git/rebase-merge; mv r .git/rebase-merge"),
    "rebase strategy": ("rebase", "mkdir git-merge-x; echo x/../payload > .git/rebase-merge/strategy"),
    "cherry-pick strategy":
        ("cherry-pick", "mkdir git-merge-x; git config -f .git/sequencer/opts options.strategy x/../payload"),
}


@pytest.mark.parametrize("way", LEFT_BEHIND)
@pytest.mark.parametrize("flags", [COMMIT, ["--git", "write"]], ids=["commit", "write"])
def test_only_write_mode_can_leave_a_program_in_a_stopped_rebase(box, flags, way):
    command, text = LEFT_BEHIND[way]
    start = "git rebase main" if command == "rebase" else "git switch -q main; git cherry-pick main..topic"
    box.prepare(f"""
        printf '#!/bin/sh\\ntouch %s/ran\\n' "$OUTSIDE" > payload; chmod +x payload
        {STOPPED}
        if {start}; then exit 1; fi
    """)
    plant(box, text, flags)
    box.prepare(f"git add README; GIT_EDITOR=true git {command} --continue || true")
    assert (box.outside / "ran").exists() == (flags != COMMIT)


@pytest.mark.parametrize("flags", [COMMIT, ["--git", "write"]], ids=["commit", "write"])
def test_only_write_mode_can_make_git_outside_copy_a_hidden_file(box, flags):
    plant(box, r"""
        id=$(printf 'a%.0s' {1..40}); mkdir -p .git/rr-cache/$id; touch .git/rr-cache/$id/preimage
        printf '%s\t%s\0' $id ~/.ssh/key > list; mv list .git/MERGE_RR
    """, flags)
    box.prepare("git commit -q --allow-empty -m outside")
    assert any((box.workspace / ".git/rr-cache").glob("*/postimage")) == (flags != COMMIT)


@pytest.mark.parametrize("flags", [COMMIT, ["--git", "write"]], ids=["commit", "write"])
def test_only_write_mode_can_make_a_stopped_am_write_outside(box, flags):
    box.prepare(STOPPED + "git format-patch -2 --stdout > ../patches; git switch -q main; git am ../patches || true")
    plant(box, """echo "'--build-fake-ancestor=$OUTSIDE/ran'" > .git/rebase-apply/apply-opt""", flags)
    box.prepare("git am --skip")
    assert (box.outside / "ran").exists() == (flags != COMMIT)


WORK = {
    "rerere": "git config rerere.enabled true" + STOPPED + "git merge main || git commit -qam merged",
    "am": STOPPED + "git format-patch -1 --stdout > p; git switch -q main; git am --whitespace=fix -C1 p; test -e more",
    "branches": "git switch -qc a; git branch -m b; git switch -q --detach; git branch -qD b; git tag -am v v",
    "stash": "echo x >> README; touch new; git stash -qu; git stash pop -q; test -e new",
    "merge": STOPPED + "git merge main || git commit -qam merged; git log --merges --oneline | grep -q merged",
    "rebase": STOPPED + "git rebase main || { git add README; git rebase --continue; }; "
                        "git merge-base --is-ancestor main @",
    "rebase aborted": STOPPED + "git rebase main || git rebase --abort; test ! -e .git/rebase-merge",
    "rebase with options": STOPPED + "echo x >> more; git rebase -q --autostash -s ort -X theirs main",
    "rebase by patches": STOPPED + "git rebase --apply main || git rebase --skip; test ! -e .git/rebase-apply",
    "rebase interactive": STOPPED + "GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi @~2; "
                                    "test $(git rev-list --count @) = 2",
    "cherry-pick": STOPPED + "git switch -q main; git cherry-pick -x main..topic || "
                             "{ git add README; git cherry-pick --continue; }; git revert HEAD; git reset -q --hard @~",
    "bisect": STOPPED + "git bisect start @ @~2; git bisect run test ! -e more; git bisect reset",
    "housekeeping": "git notes add -m n; git gc -q --prune=now; git repack -qad; git pack-refs --all; git fsck",
    "worktree": "git worktree add -q t; git -C t commit -q --allow-empty -m x; git worktree remove t; test ! -e t",
    "identity": "git config user.name Other; git commit -q --allow-empty -m x; git log -1 | grep -q Other",
}


@pytest.mark.parametrize("work", WORK)
def test_ordinary_work_succeeds_in_commit_mode(box, work):
    done = box.sh(WORK[work], flags=COMMIT, env={"GIT_EDITOR": "true"}).expect(0)
    assert "sbx:" not in done.stderr and "denied" not in done.stderr
    box.prepare("git fsck; git status")


def test_commit_from_a_subdirectory_a_submodule_and_a_linked_worktree(box):
    box.prepare(FIXTURE + "git worktree add -q ../linked")
    for folder, flags in [("src", ["-C", "."]), ("sub", ["-C", ".."]), ("../linked", [])]:
        commit = dict(cwd=box.workspace / folder, text="touch new; git add new; git commit -qm inside")
        box.sh(**commit, flags=flags).expect(128)
        box.sh(**commit, flags=flags + COMMIT).expect(0)
        box.prepare(f"git -C {folder} log -1 | grep -q inside")
