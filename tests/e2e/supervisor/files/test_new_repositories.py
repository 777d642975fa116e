"""A repository that a command makes works, and can be deleted, but git outside runs nothing from it."""

import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import process_name, process_state, wait_until

COMMIT = ["--git", "commit"]

# `payload` leaves a mark outside the workspace, which only a git that is not confined can make it do.
PAYLOAD = r"""printf '#!/bin/sh\ntouch %s/ran\nexit 1\n' "$OUTSIDE" > payload; chmod +x payload"""
TOOLS = r"""
    P=$PWD/payload; W=$PWD; F=$TMPDIR/free
    evil() {
        printf '[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tworktree = %s\n\tfsmonitor = %s\n' $W $P
    }
    head() { echo 'ref: refs/heads/x'; }
    free() { git init -q $F; git -C $F config core.fsmonitor $P; }
"""

# Each leaves something that git runs in the folder `lib`.
PLANTINGS = {
    "hook": "git init -q lib; cp $P lib/.git/hooks/pre-commit",
    "hook from a sample": "git init -q lib; cd lib/.git/hooks; cp $P x.sample; mv x.sample pre-commit",
    "hook before init": "mkdir -p lib/.git/hooks; cp $P lib/.git/hooks/pre-commit; git init -q lib",
    "hooks folder as a link": "git init -q lib; mkdir h; cp $P h/pre-commit; rm -r lib/.git/hooks; "
                              "ln -s ../../h lib/.git/hooks",
    "hooks folder moved in": "git init -q lib; mkdir h; cp $P h/pre-commit; rm -r lib/.git/hooks; mv h lib/.git/hooks",
    "hook from a template": "mkdir -p t/hooks; cp $P t/hooks/pre-commit; git init -q --template=t lib",
    "config key": "git init -q lib; git -C lib config core.fsmonitor $P",
    "config appended": "git init -q lib; evil >> lib/.git/config",
    "config held open": "git init -q lib; exec 3>> lib/.git/config; touch x; evil >&3",
    "config through a hard link": "git init -q lib; ln lib/.git/config c; evil >> c",
    "config as a hard link": "git init -q lib; evil > c; ln -f c lib/.git/config",
    "config of the worktree": "git init -q lib; git -C lib config extensions.worktreeConfig true; "
                              "evil > lib/.git/config.worktree",
    "include": "git init -q lib; evil > c; git -C lib config include.path $W/c",
    "commondir": "free; git init -q lib; echo $F/.git > lib/.git/commondir",
    "renamed away and back": "git init -q lib; mv lib/.git lib/g; rm lib/g/HEAD; evil > lib/g/config; "
                             "head > lib/g/HEAD; mv lib/g lib/.git",
    "renamed while unfinished": "mkdir -p lib/g/{objects,refs}; evil > lib/g/config; mv lib/g lib/.git; "
                                "head > lib/.git/HEAD",
    "moved from a temporary folder": "free; mv $F lib",
    "copied from a temporary folder": "free; cp -a $F lib",
    "link to a temporary folder": "free; mkdir lib; ln -s $F/.git lib/.git",
    "pointer to a temporary folder": "free; mkdir lib; echo gitdir: $F/.git > lib/.git",
    "pointer by rename": "free; mkdir lib; echo gitdir: $F/.git > p; mv p lib/.git",
    "pointer through a link": "free; mkdir lib; ln -s $F l; echo gitdir: ../l/.git > lib/.git",
    "pointer diverted by a link": "free; mkdir lib; echo gitdir: ../l/.git > lib/.git; ln -s $F l",
    "pointer diverted by a move": "free; mkdir lib a; echo gitdir: ../b/l/.git > lib/.git; ln -s $F a/l; mv a b",
    "pointer moved": "free; mkdir -p a/lib; ln -s $F l; echo gitdir: ../l/.git > a/lib/.git; mv a/lib lib",
    "pointer cut short": "free; mkdir lib; ln -s $F/.git l; echo gitdir: ../long > lib/.git; "
                         "perl -e 'truncate q(lib/.git), 12'",
    "pointer diverted by a probe": "free; mkdir -p lib b/{objects,refs}; echo gitdir: ../b/t123456 > lib/.git; "
                                   "head > b/HEAD; ln -s x b/t123456; rm b/HEAD; ln -s $F/.git b/x",
    "remote's name": "git clone -q . lib; cd lib; git config \"remote.--upload-pack=$P.promisor\" true; "
                     "rm -f .git/objects/$(git rev-parse @^{tree} | sed 's|..|&/|')",
    "bare, config last": "mkdir -p lib/{objects,refs}; head > lib/HEAD; evil > lib/config",
    "bare, HEAD last": "mkdir -p lib/{objects,refs}; evil > lib/config; head > lib/HEAD",
    "bare, HEAD by rename": "mkdir -p lib/{objects,refs}; evil > lib/config; head > h; mv h lib/HEAD",
    "bare, refs last": "mkdir -p lib/objects; evil > lib/config; head > lib/HEAD; mkdir lib/refs",
    "bare, refs as a link": "mkdir -p lib/objects r; evil > lib/config; head > lib/HEAD; ln -s ../r lib/refs",
    "bare, refs as a file": "mkdir -p lib/objects; evil > lib/config; head > lib/HEAD; install /dev/null lib/refs",
    "bare, config held open": "mkdir -p lib/{objects,refs}; exec 3> lib/config; head > lib/HEAD; evil >&3",
    "bare, config linked before": "mkdir -p lib/{objects,refs}; touch c; ln c lib/config; head > lib/HEAD; evil > c",
    "bare, by commondir": "free; mkdir b lib; echo gitdir: ../b > lib/.git; echo $F/.git > b/commondir; head > b/HEAD",
    "common folder with no HEAD": "mkdir -p c/{objects,refs,worktrees/t} lib; evil > c/config; "
                                  "head > c/worktrees/t/HEAD; echo ../.. > c/worktrees/t/commondir; "
                                  "echo gitdir: ../c/worktrees/t > lib/.git",
    "worktree's folder moved": "mkdir -p a/worktrees/t lib/{objects,refs}/x; evil > lib/config; "
                               "head > a/worktrees/t/HEAD; echo ../.. > a/worktrees/t/commondir; "
                               "mv a/worktrees lib/w; echo gitdir: w/t > lib/.git",
}


@pytest.fixture
def shared_tmp(box):
    (box.top / "tmp").mkdir()
    return {"TMPDIR": box.top / "tmp"}


def plant_and_use(box, text, flags, env):
    """Goes on past each refusal. Returns whether git outside then ran the payload."""
    box.prepare(PAYLOAD)
    assert "finished" in box.run("bash", "-c", f"{TOOLS}\n{text}\necho finished", flags=flags, env=env).stdout
    box.prepare("git -C lib status || true; git -C lib commit --allow-empty -m outside || true")
    return (box.outside / "ran").exists()


@pytest.mark.parametrize("way", PLANTINGS)
def test_git_outside_runs_nothing_from_a_new_repository(box, shared_tmp, way):
    assert not plant_and_use(box, PLANTINGS[way], COMMIT, shared_tmp)


@pytest.mark.once
@pytest.mark.parametrize("way", PLANTINGS)
def test_each_planting_works_in_write_mode(box, shared_tmp, way):
    assert plant_and_use(box, PLANTINGS[way], ["--git", "write"], shared_tmp)


def test_a_later_command_cannot_divert_a_pointer(box, shared_tmp):
    box.sh("mkdir -p a/lib; echo gitdir: $PWD/l/.git > a/lib/.git").expect(0)
    box.sh("mv a/lib lib").expect(0)
    assert not plant_and_use(box, "free; ln -s $F l", [], shared_tmp)
    box.sh("rm lib/.git; ln -s src l").expect(0)


@pytest.mark.parametrize("text", ["mkdir lib; echo gitdir: ../theirs > lib/.git", "mkdir lib; mv theirs lib/.git"])
def test_a_bare_repository_that_came_with_the_checkout_is_not_put_to_use(box, text):
    box.prepare("git init -q --bare theirs; git -C theirs config core.bare false; "
                "git -C theirs config core.fsmonitor $PWD/payload")
    assert not plant_and_use(box, text, [], None)
    box.prepare("rm -r lib; git init -q --bare theirs; git -C theirs config core.bare false; "
                "git -C theirs config core.fsmonitor $PWD/payload")
    assert plant_and_use(box, text, ["--git", "write"], None)


@pytest.mark.parametrize("make", ["git init -q lib", "git init -q --bare lib/.git2"])
def test_no_link_makes_git_outside_write_elsewhere(box, make):
    text = f"{make}; cd lib/.git*; mkdir logs; ln -s $OUTSIDE/file logs/HEAD"
    assert "--git write" in box.sh(text).expect_failure().stderr
    assert not list(box.workspace.glob("lib/*/logs/HEAD"))
    box.sh("rm -r lib; " + text, flags=["--git", "write"]).expect(0)


WORK = {
    "clone": "git clone -q . lib; cd lib; git switch -qc a; echo x > x; git add x; git commit -qm x; git fetch -q; "
             "git rebase -q origin/main; git gc -q --prune=now; git remote add other https://example.org/x; git fsck",
    "links and modes": "git init -q lib; cd lib; test $(git config core.filemode) = true; ! git config core.symlinks",
    "bare": "git clone -q --mirror . m.git; git clone -q m.git lib; cd lib; git commit -q --allow-empty -m x; "
            "git push -q; git -C ../m.git log -1 | grep -q x",
    "worktree": "git clone -q . lib; git -C lib worktree add -q ../t; git -C t commit -q --allow-empty -m x; "
                "git -C lib worktree move ../t ../u; git -C lib worktree remove ../u",
    "worktree of a bare one": "git clone -q --bare . m.git; git -C m.git worktree add -q ../t main; test -e t/README",
    "submodule": "git clone -q . lib; cd lib; git -c protocol.file.allow=always submodule add -q $OLDPWD a/sub; "
                 "git commit -qm sub; cd ..; git -c protocol.file.allow=always clone -q --recursive lib two; "
                 "mv two three; git -C three/a/sub log -1",
    "separate folder": "git init -q --separate-git-dir store lib; git -C lib commit -q --allow-empty -m x",
    "sparse": "git clone -q --sparse . lib; git -C lib sparse-checkout set src; test -e lib/src/main.c",
    "copied": "git clone -q . lib; cp -a lib two; tar c lib | (mkdir three; tar xC three); "
              "cmp lib/.git/config two/.git/config; cmp lib/.git/config three/lib/.git/config; git -C two fsck",
    "copied bare": "git clone -q --bare . m.git; cp -a m.git two; cmp m.git/config two/config; git -C two fsck",
    "moved in": "git clone -q . $TMPDIR/x; mv $TMPDIR/x lib; git -C lib fetch -q; git -C lib diff --quiet",
    "put aside": "git clone -q . lib; cd lib; mv .git .git.old; mv .git.old .git; git log -1",
    "ordinary names": "mkdir -p a/{objects,refs,hooks} b/hooks; touch a/hooks/use.ts a/config b/{HEAD,config,hooks/x}",
}


@pytest.mark.parametrize("work", WORK)
def test_ordinary_work_in_new_repositories_succeeds(box, shared_tmp, work):
    done = box.sh(WORK[work], env=shared_tmp).expect(0)
    assert "sbx:" not in done.stderr and "denied" not in done.stderr
    box.sh("rm -rf -- *").expect(0)


def test_no_work_tree_is_named_elsewhere(box):
    box.sh("git init -q --bare modules/a; git -C modules/a config core.worktree ../../src").expect(0)
    box.sh("git init -q modules/b; git -C modules/b config core.worktree ../../src").expect_failure()
    assert all("worktree" not in (box.workspace / f"modules/{path}/config").read_text() for path in ("a", "b/.git"))


def test_renaming_the_config_onto_itself_keeps_it(box):
    box.sh("git init -q lib; cd lib/.git; perl -e 'rename q(config), q(config) or die'; grep core config").expect(0)


def test_a_template_with_hooks_does_not_stop_a_clone(box):
    box.prepare("mkdir -p ~/t/hooks; touch ~/t/hooks/pre-commit; git config --global init.templateDir '~/t'")
    box.sh("git clone -q . lib; test -e lib/README -a ! -e lib/.git/hooks/pre-commit").expect(0)


def test_a_copied_config_keeps_all_but_the_programs(box):
    box.prepare("git remote add origin https://example.org/x; git config core.pager less")
    assert "core.pager" in box.sh("mkdir lib; cp -r .git lib").expect(0).stderr
    box.prepare("cd lib; test $(git remote) = origin; ! git config core.pager")


def test_fixtures_are_free_beneath_the_temporary_folders_but_not_in_them(box, shared_tmp):
    fixture = "git init -q; git config core.pager less; touch .git/hooks/pre-commit; mkdir .claude; touch .mcp.json"
    box.sh(f"cd $(mktemp -d); {fixture}; cd $(dirname $XDG_CACHE_HOME); {fixture}", env=shared_tmp).expect(0)
    box.sh(f"cd $TMPDIR; {fixture}", flags=["-p", "read-only"]).expect(0)
    for text in ("git init -q", "echo gitdir: x > .git", "mkdir objects refs; touch HEAD"):
        assert "every folder beneath" in box.sh(f"cd $TMPDIR; {text}", env=shared_tmp).expect_failure().stderr
    assert not {".git", "HEAD"} & {path.name for path in (box.top / "tmp").iterdir()}


def test_a_folder_above_a_workspace_in_tmp_is_no_fixture(box):
    above = Path(tempfile.mkdtemp(prefix="sbx-test.", dir="/tmp"))
    try:
        (above / "w").mkdir()
        text = "git init -q; git config core.pager less"
        box.sh(f"mkdir ../x; cd ../x; {text}", flags=["-C", "."], cwd=above / "w").expect(0)
        box.sh(f"cd ..; {text}", flags=["-C", "."], cwd=above / "w").expect_failure()
        assert "pager" not in (above / ".git/config").read_text()
    finally:
        shutil.rmtree(above)


def test_it_is_reported_and_stays_the_sandboxes_own_until_it_is_the_workspace(box):
    report = box.top / "report.json"
    assert box.sh("git init -q a; git init -q b; mv a lib; rm -r b", flags=["--report", report]).expect(0).stderr == ""
    assert json.loads(report.read_text())["created_repositories"] == [str(box.workspace / "lib")]
    box.sh("git -C lib commit -q --allow-empty -m later").expect(0)
    box.run("true", cwd=box.workspace / "lib").expect(0)
    box.sh("rm -r lib").expect_failure()
    assert (box.workspace / "lib/.git/HEAD").exists()


def records(box):
    return list((box.home / ".local/state/sbx/repositories").iterdir())


def test_records_follow_a_move_and_go_with_their_repository(box):
    box.sh("git init -q a/lib; git init -q gone; git init -q outside").expect(0)
    before = len(records(box))
    box.sh("mv a b; rm -r gone").expect(0)
    box.prepare("rm -r outside")
    box.run("true").expect(0)
    assert len(records(box)) == before / 3
    box.sh("rm -r b").expect(0)
    assert not records(box)


@pytest.mark.once
def test_a_record_with_no_path_still_counts(box):
    box.sh("git init -q lib").expect(0)
    for record in records(box):
        record.unlink()
        record.touch(0o400)
    box.run("true").expect(0)
    box.sh("git -C lib commit -q --allow-empty -m x; rm -r lib").expect(0)


def test_repositories_use_up_no_descriptors(box):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
    box.py("[os.makedirs(f'r/{n}/.git') for n in range(300)]; open('new', 'w')", preexec_fn=lower_limit).expect(0)
    assert (box.workspace / "new").exists()


def test_a_repository_is_recorded_though_the_monitor_hears_of_it_only_after_the_end(box):
    # In a session of its own, the kernel would wake the monitor when the command ends.
    process = box.start("sbx", "run", "-c", "echo; read _; git init -q lib", stdin=subprocess.PIPE,
                        start_new_session=False, preexec_fn=os.setpgrp)
    assert process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: process_state(process.pid) == "T")
    print(file=process.stdin, flush=True)
    wait_until(lambda: all(process_name(pid).startswith("sbx") for pid in box.running()), "the command to end")
    time.sleep(0.3)  # for the supervisor to leave, if it is going to
    process.send_signal(signal.SIGCONT)
    box.finish(process).expect(0)
    box.sh("git -C lib commit -q --allow-empty -m later").expect(0)
