"""Real git across protected files: it finishes, the files stay as they were, and no commit reverts a teammate."""

import re
import shutil

import pytest

from harness import snapshot

COMMIT = ["--git", "commit"]
PROTECTED = [".vscode", ".envrc", ".claude/settings.json", ".claude/skills", ".sbx", ".zed"]

# On `team` a teammate has changed, removed and added protected files, folders and links. `mine` has other work.
FIXTURE = r"""
    mkdir .vscode .claude .zed
    echo old | tee .vscode/settings.json .vscode/gone .envrc .claude/settings.json > '.zed/a [b]'
    git add .; git commit -qm old
    git switch -qc team
    git rm -qr .vscode/gone .zed; mkdir .sbx .claude/skills; ln -s ../../src .claude/skills/linked
    echo new | tee .vscode/settings.json .vscode/added .envrc .claude/settings.json .sbx/notes > README
    git add .; git commit -qm team
    git switch -qc mine main; echo mine > mine; git add mine; git commit -qm mine
"""
AGE = "; git ls-files -z | xargs -0 touch -hd '1 minute ago'; git update-index --refresh"


def protected_files(box):
    """Without the times of folders, which a placeholder changes."""
    paths = [path for name in PROTECTED for path in (box.workspace / name, *box.workspace.glob(f"{name}/**/*"))]
    return {path: path.stat().st_ino if path.is_dir() else snapshot(path) for path in paths}


def run_and_keep(box, text, flags=COMMIT):
    before = protected_files(box)
    done = box.sh(text, flags=flags, env={"GIT_EDITOR": "true"}).expect(0)
    assert protected_files(box) == before
    assert all(line.startswith("sbx: ") for line in done.stderr.splitlines()), done.stderr
    return done


def follow_advice(box, done):
    commands = re.findall(r"run outside the sandbox `(.*)`", done.stderr)
    assert commands
    for command in commands:
        box.prepare(command)


def fixture(box, more=""):
    box.prepare(FIXTURE + more + "\ntrue" + AGE)


CROSSINGS = {
    "switch": "git switch -q team",
    "fast-forward": "git switch -q main; git merge -q team",
    "merge": "git merge -q --no-edit team",
    "rebase": "git rebase -q team",
    "cherry-pick": "git cherry-pick team",
    "patches": "git format-patch -1 --stdout team | git am -q",
    "reset": "git reset -q --hard team",
    "autostash": "echo more >> mine; git rebase -q --autostash team 2>&1",
}


@pytest.mark.parametrize("way", CROSSINGS)
def test_git_finishes_and_no_later_commit_reverts_the_teammate(box, way):
    fixture(box)
    done = run_and_keep(box, CROSSINGS[way])
    assert (box.workspace / "README").read_text() == "new\n"
    assert "To bring it up to date" in done.stderr
    later = run_and_keep(box, """
        echo 1 >> README; git commit -qam all; echo 2 >> README; git commit -qm paths .
        echo 3 >> README; git add -A; git commit -qm added
    """)
    assert later.stderr == ""
    box.prepare("touch .envrc; echo 4 >> README; git commit -qam outside; git fsck; git diff --quiet team @ -- '.*'")

    follow_advice(box, done)
    box.prepare("""
        test -z "$(git status --short)$(git ls-files -v | grep -v ^H)$(git ls-files --others)"
        test "$(cat .envrc .vscode/* .sbx/notes | sort -u)" = new -a -L .claude/skills/linked
    """)


@pytest.mark.parametrize("work", [
    "git switch -q team; git switch -q mine",
    "git merge -q --no-commit team 2> /dev/null; git merge --abort",
    "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi team 2> /dev/null; git rebase --abort",
])
def test_going_there_and_back_leaves_no_trace(box, work):
    fixture(box)
    assert run_and_keep(box, work).stderr == ""
    box.prepare("""
        test -z "$(git status --short)$(git ls-files -v | grep -v ^H)$(cat .git/info/exclude)"
        test $(git branch --show-current) = mine
    """)


def test_a_later_sandbox_and_git_outside_can_go_on_from_there(box):
    fixture(box)
    for branch in ["team", "mine", "team"]:
        run_and_keep(box, f"git switch -q {branch}")
    box.prepare('git switch -q mine; test -z "$(git status --short)$(git ls-files -v | grep -v ^H)"')


def test_a_rebase_picks_ones_own_changes_to_protected_files(box):
    fixture(box, "git switch -q team; echo newer > .envrc; git commit -qam newer")
    assert run_and_keep(box, "git rebase -q mine").stderr == ""
    box.prepare('test -z "$(git status --short)" -a $(git show @:.envrc) = newer; git merge-base --is-ancestor mine @')


def test_a_file_of_this_very_second_does_not_look_changed(box):
    box.prepare(FIXTURE)
    run_and_keep(box, "git switch -q team; git status -s; git switch -q mine")


def test_a_conflict_is_named_and_can_be_aborted_or_settled(box):
    fixture(box, "echo mine > .envrc; git commit -qam envrc")
    assert "it has a conflict" in run_and_keep(box, "! git merge -q team").stderr
    run_and_keep(box, 'git merge --abort; test -z "$(git status --short)"')
    run_and_keep(box, "git merge -q team || git checkout team -- .envrc; git commit -qam merged")
    box.prepare("git diff --quiet team @ -- '.*'")


def test_the_users_own_edits_survive_a_stash(box):
    fixture(box)
    box.prepare("echo edit | tee .envrc .vscode/untracked > mine; touch -d '1 minute ago' .envrc")
    status = box.prepare("git status --short").stdout
    assert run_and_keep(box, "git stash -q; git rebase -qf main; git stash pop -q").stderr == ""
    done = run_and_keep(box, "git stash -qu; test $(cat mine) = mine")
    assert "its edits are still there" in done.stderr
    run_and_keep(box, "git stash pop -q")
    assert box.prepare("git status --short; git stash list").stdout == status


def test_a_stashed_change_that_cannot_come_back_is_kept_in_the_index(box):
    fixture(box, "echo stashed > .envrc; git stash -q")
    follow_advice(box, run_and_keep(box, "git stash pop -q"))
    assert (box.workspace / ".envrc").read_text() == "stashed\n"


@pytest.mark.once
@pytest.mark.parametrize("setup", [
    "git config index.version 4; git update-index --index-version 4",
    "git config core.splitIndex true; git update-index --split-index",
    "git config index.threads 2; git config checkout.workers 2; git config checkout.thresholdForParallelism 1",
    "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm first",
])
def test_every_kind_of_index_stays_sound(box, setup):
    box.prepare(setup)
    fixture(box)
    run_and_keep(box, "git switch -q team")
    box.prepare('git fsck; test -z "$(git status --short)"')


def test_with_git_writable_the_files_are_kept_too(box):
    fixture(box)
    run_and_keep(box, "git switch -q team; git commit -qam more --allow-empty", ["--git", "write"])
    box.prepare("git diff --quiet team~ team")


def test_a_read_only_part_of_the_workspace_is_kept_too(box):
    fixture(box)
    run_and_keep(box, "git merge -q team; git commit -qam more --allow-empty", [*COMMIT, "--read", "README"])
    box.prepare("test $(cat README) = readme; git diff --quiet team @ README")


def test_a_lifted_file_is_simply_changed(box):
    fixture(box)
    box.sh("git switch -q team", flags=[*COMMIT, "--unprotect", ".envrc"]).expect(0)
    box.prepare("test $(cat .envrc) = new -a $(cat .vscode/settings.json) = old; git ls-files -v .envrc | grep -q ^H")


def test_a_program_that_passes_for_git_changes_nothing(box):
    fixture(box)
    before = protected_files(box)
    done = box.sh("""
        mkdir fake; cp /usr/bin/perl fake/git; touch .git/index.lock
        fake/git -MFcntl -e '
            unlink ".envrc" or die; mkdir ".sbx" or die; symlink "../src", ".claude/skills" or die;
            for (".envrc", ".sbx/profile.toml") { sysopen F, $_, O_WRONLY | O_CREAT | O_EXCL or die; print F "x" }
            close F;
            rename ".sbx", "moved" and die; print "finished"'
    """, flags=COMMIT).expect(0)
    assert done.stdout == "finished" and protected_files(box) == before


def test_a_shell_is_told_too(box):
    fixture(box)
    done = box.call("sbx-shell", "launch", *COMMIT, "--", "bash", "-c", "bash -c 'git switch -q team'; true").expect(0)
    assert "To bring it up to date" in done.stderr


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("pre-commit"), reason="needs pre-commit")
@pytest.mark.parametrize("commit", ["git commit", "git commit -i README", "git commit README"])
def test_pre_commit_brings_unstaged_work_back_beside_an_edited_protected_file(box, commit):
    fixture(box, """
        echo 'repos: [{repo: local, hooks: [{id: a, name: a, language: system, entry: "grep -qx mine mine"}]}]' \
            > .pre-commit-config.yaml
        git add .; git commit -qm hooks; pre-commit install
    """)
    box.prepare("echo edit | tee .envrc mine > README; git add README")
    done = box.sh(f"{commit} -qm staged; git status --short", flags=COMMIT).expect(0)
    assert "Passed" in done.stderr and "sbx:" not in done.stderr
    assert done.stdout == box.prepare("git status --short").stdout == " M .envrc\n M mine\n"
