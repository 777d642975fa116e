"""A write grant on a path that is not there yet lets the command make that path, and nothing beside it."""

import os
import stat

import pytest

from harness import snapshot, wait_for_file, wait_until

WORK = r"""
    mkdir -p "$NEW/bin"; cd "$NEW"
    printf '#!/bin/sh\necho ran\n' > draft; chmod +x draft; mv draft bin/tool
    bin/tool; ls
"""


def staged(box):
    return [*(box.home / ".local/state/sbx/missing-roots").iterdir()]


@pytest.mark.core
@pytest.mark.parametrize("place, profile", [("home/.tool", "workspace-write"), ("home/.ssh/sockets", "dev"),
                                            ("outside/deep/er/new", "read-only"), ("outside/deep/new", "strict")])
def test_a_folder_can_be_made_and_used(box, place, profile):
    new = box.top / place
    flags = ["-p", profile, "--env", f"NEW={new}"]
    box.sh(WORK, flags=flags).expect_failure()
    assert not new.exists()
    result = box.sh(WORK + "echo $SBX_SANDBOX", flags=[*flags, "--write", new]).expect(0)
    assert (result.stdout, result.stderr) == (f"ran\nbin\n{box.backend}\n", "")
    assert (new / "bin/tool").exists() and staged(box) == []


@pytest.mark.parametrize("profile", ["workspace-write", "strict"])
@pytest.mark.parametrize("text, mode", [("umask 027; echo one > $NEW", 0o640),
                                        ("echo one > a; chmod 444 a; cp a $NEW", 0o444),
                                        ("echo one > a; chmod 600 a; mv a $NEW", 0o600)])
def test_a_file_can_be_made(box, profile, text, mode):
    new = box.outside / "new"
    flags = ["-p", profile, "--write", new, "--env", f"NEW={new}"]
    assert box.sh(text + "; cat $NEW", flags=flags).expect(0).stdout == "one\n"
    assert (new.read_text(), stat.S_IMODE(new.stat().st_mode)) == ("one\n", mode)


def test_nothing_beside_it_opens(box):
    (box.home / "notes").write_text("private")
    text = """
        mkdir -p ~/a/new
        for try in 'touch ~/b' 'mkdir ~/b' 'mkdir ~/a/b' 'touch ~/a/b' 'rmdir ~/a/new' 'cat ~/notes' 'rm -f ~/notes'; do
            if eval "$try"; then echo "$try"; fi
        done"""
    assert box.sh(text, flags=["--write", box.home / "a/new"]).expect(0).stdout == ""
    assert os.listdir(box.home / "a") == ["new"] and (box.home / "notes").exists() and not (box.home / "b").exists()


def test_it_does_not_become_a_link(box):
    box.sh("ln -s ~/.ssh $OUTSIDE/new", flags=["--write", box.outside / "new"]).expect_failure()
    assert not os.path.lexists(box.outside / "new")


def test_a_protection_still_holds(box):
    for target in (".vscode", "../outside/other/.githooks"):
        box.prepare("git init -q $OUTSIDE/other; git -C $OUTSIDE/other config core.hooksPath .githooks")
        box.run("mkdir", target, flags=["-p", "read-only", "--write", target]).expect_failure()
        assert not (box.workspace / target).exists()


def test_nothing_is_left_if_it_is_not_made(box):
    before = snapshot(box.outside)
    box.sh("test ! -e $OUTSIDE/a", flags=["--write", box.outside / "a/new"]).expect(0)
    assert snapshot(box.outside) == before and staged(box) == []


@pytest.mark.once
def test_a_later_run_sweeps_up_after_one_that_was_killed(box):
    flags = ["--write", box.outside / "new"]
    process = box.start("sbx", "run", *flags, "-c", "touch started; sleep 60")
    wait_for_file(box.workspace / "started")
    process.kill()
    wait_until(lambda: not box.running())
    assert staged(box) != []
    box.run("true", flags=flags).expect(0)
    assert staged(box) == []


def test_a_shared_folder_hands_its_group_on(box):
    box.outside.chmod(0o2775)
    box.run("true", flags=["--write", box.outside / "new"]).expect(0)
    box.run("mkdir", box.outside / "new", flags=["--write", box.outside / "new"]).expect(0)
    assert (box.outside / "new").stat().st_mode & stat.S_ISGID
    assert sorted(os.listdir(box.outside)) == ["file", "folder", "new"]


def test_a_clone_unpacks_in_it_and_the_next_run_protects_it(box):
    box.prepare("mkdir .vscode; echo {} > .vscode/tasks.json; git add .; git commit -qm tasks")
    flags = ["--write", box.outside / "copy"]
    box.sh("git clone -q . $OUTSIDE/copy", flags=flags).expect(0)
    box.sh("echo x > $OUTSIDE/copy/.vscode/tasks.json", flags=flags).expect_failure()
    assert (box.outside / "copy/.vscode/tasks.json").read_text() == "{}\n"


def test_one_shell_of_a_launch_makes_it_and_the_next_uses_it(box):
    agent = "import os; os.system('bash -c \"mkdir ~/new; echo a > ~/new/f\"'); os.system('bash -c \"cat ~/new/f\"')"
    result = box.call("sbx-shell", "launch", "--write", box.home / "new", "--", "/usr/bin/python3", "-c", agent)
    assert (result.expect(0).stdout, result.stderr) == ("a\n", "")
