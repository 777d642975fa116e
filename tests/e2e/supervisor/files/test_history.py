"""In commit mode a repository that was there loses no history."""

import pytest

COMMIT = ["--git", "commit"]

# A packed commit, and a loose one on a branch of its own.
HISTORY = "git gc -q; git switch -qc topic; echo more > README; git commit -qam more; git switch -q main"
LOOSE = "$(ls .git/objects/??/* | head -1)"
PACK = "$(ls .git/objects/pack/*.pack)"

LOSSES = {
    "everything removed": "rm -rf .git",
    "loose object removed": f"rm -f {LOOSE}",
    "pack removed": f"rm -f {PACK}",
    "pack's index removed": "rm -f .git/objects/pack/*.idx",
    "overwritten": f"chmod +w {LOOSE}; echo x > {LOOSE}",
    "replaced": f"echo x > x; mv -f x {PACK}",
    "moved away": f"mv {LOOSE} x",
    "folder moved away": f"mv $(dirname {LOOSE}) x",
    "cut short": f"chmod +w {PACK}; perl -e 'truncate shift, 9' {PACK}",
    "through a hard link": f"ln {PACK} x; chmod +w x; echo x > x",
    "pruned": "git branch -D topic; git reflog expire --expire=now --all; git gc --prune=now",
}


def objects(box):
    return {path: path.read_bytes() for pattern in ("??/*", "pack/*.pack", "pack/*.idx")
            for path in (box.workspace / ".git/objects").glob(pattern)}


@pytest.mark.parametrize("way", LOSSES)
@pytest.mark.parametrize("flags", [COMMIT, ["--git", "write"]], ids=["commit", "write"])
def test_only_write_mode_loses_an_object(box, flags, way):
    box.prepare(HISTORY)
    before = objects(box)
    assert "finished" in box.run("bash", "-c", LOSSES[way] + "; echo finished", flags=flags).stdout
    assert (before.items() <= objects(box).items()) == (flags == COMMIT)


def test_the_branches_outlive_the_removal_of_everything(box):
    box.prepare(HISTORY)
    box.sh("rm -rf .git", flags=COMMIT).expect_failure()
    box.prepare("git log topic | grep -q more; git log main; git reflog | grep -q more; git fsck")


def test_a_library_that_takes_the_lock_can_remove_a_reference(box):
    box.prepare(HISTORY)
    remove = "rm .git/logs/refs/heads/topic .git/refs/heads/topic"
    assert "with git" in box.sh(remove, flags=COMMIT).expect_failure().stderr
    box.sh(f"touch .git/refs/heads/topic.lock; {remove} .git/refs/heads/topic.lock", flags=COMMIT).expect(0)


def test_housekeeping_succeeds_quietly_and_never_starts_by_itself(box):
    box.prepare(HISTORY + "; git config gc.autoPackLimit 1; git config gc.autoDetach false")
    assert box.sh("git gc -q; git gc -q; git repack -qadb; git prune; git fsck", flags=COMMIT).expect(0).stderr == ""
    packs = set((box.workspace / ".git/objects/pack").iterdir())
    box.sh("git commit -q --allow-empty -m x", flags=COMMIT).expect(0)
    assert set((box.workspace / ".git/objects/pack").iterdir()) == packs
    box.prepare("git fsck; git commit -q --allow-empty -m x")
    assert set((box.workspace / ".git/objects/pack").iterdir()) != packs


def test_a_shallow_clone_outlives_the_removal_of_everything(box):
    box.prepare("git commit -q --allow-empty -m second; git clone -q --depth 1 file://$PWD ../shallow")
    box.sh("rm -rf .git", flags=COMMIT, cwd=box.top / "shallow").expect_failure()
    box.prepare("git -C ../shallow log")


def test_git_can_share_its_new_objects(box):
    box.prepare("git config core.sharedRepository group")
    box.sh("umask 077; echo x > README; git commit -qam x", flags=COMMIT).expect(0)
    assert all(path.stat().st_mode & 0o040 for path in objects(box))
