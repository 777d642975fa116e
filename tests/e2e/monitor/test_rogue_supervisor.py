"""A supervisor that misbehaves gains nothing. A stand-in (helpers/rogue_supervisor.cpp) is started in its place."""

import shutil
import signal

import pytest

from approver import Approver
from steps import journal
from terminal import Terminal


@pytest.fixture
def sbx(box):
    """The sbx of a copy of the installed tree, which has the stand-in."""
    shutil.copytree(box.prefix, box.top / "rogue", symlinks=True)
    shutil.copy(box.helpers / "rogue-supervisor", box.top / "rogue/lib/sbx/sbx-supervisor")
    return box.top / "rogue/bin/sbx"


def order(box, *deeds):
    (box.workspace / "deeds").write_text("".join("\t".join(map(str, deed)) + "\n" for deed in deeds))


def run(box, sbx, *deeds, flags=(), status=0):
    """The command prints `ran` and ends with the status. Then the stand-in acts."""
    order(box, *deeds)
    return box.call(sbx, "run", *flags, "--", "sh", "-c", f"echo ran; exit {status}")


def test_an_honest_report_is_believed(box, sbx):
    assert run(box, sbx, status=3).expect(3).stdout == "ran\n"


def test_a_late_obstacle_does_not_run_the_command_again_without_a_supervisor(box, sbx):
    result = run(box, sbx, ["obstacle"], flags=["--best-effort"]).expect(125)
    assert result.stdout == "ran\n" and "may send none of that kind now" in result.stderr


def test_a_stop_signal_cannot_kill_the_monitor(box, sbx):
    """The monitor stops with the command only at a terminal. In a session of its own, SIGTSTP has no effect."""
    for number, status in ((signal.SIGTSTP, 0), (signal.SIGKILL, 125)):
        order(box, ["stopped", int(number)])
        with Terminal(box, sbx, "run", "true") as terminal:
            if status:
                terminal.expect("that signal stops nothing")
            assert terminal.status() == status


def test_a_repository_outside_the_writable_roots_does_not_become_the_sandboxs_own(box, sbx):
    box.prepare("git init -q $OUTSIDE/theirs")
    git = box.outside / "theirs/.git"
    claim, writable = ["repository", git], ["--write", box.outside]
    run(box, sbx, claim).expect(0)
    box.run("touch", git / "new", flags=writable).expect(1)
    assert not (git / "new").exists()
    run(box, sbx, claim, flags=writable).expect(0)
    box.run("touch", git / "new", flags=writable).expect(0)


def test_the_monitor_opens_no_hidden_file(box, sbx):
    key = box.home / ".ssh/key"
    (box.workspace / "link").symlink_to(key)
    paths = [box.outside / "file", key, box.workspace / "link", box.workspace / "../home/.ssh/key", f"/{key}"]
    assert run(box, sbx, *(["ask for", path] for path in paths)).expect(0).stdout == "ran\noutside\n" + "refused\n" * 4
    assert run(box, sbx, ["ask for", key], flags=["--read", key]).expect(0).stdout == "ran\nprivate\n"


def test_the_monitor_makes_no_folder_but_a_granted_one(box, sbx):
    granted, other = box.outside / "granted", box.outside / "other"
    result = run(box, sbx, ["root", other], ["root", granted], flags=["--write", granted]).expect(0)
    assert result.stdout.split() == ["ran", "refused", "made"] and granted.is_dir() and not other.exists()


def test_its_own_rights_end_where_the_commands_do(box, sbx):
    if box.backend == "landlock" and box.host.abi < 2:
        pytest.skip("a ruleset would keep it from moving files")
    key, new = box.home / ".ssh/key", box.outside / "new"
    deeds = ["read", "README"], ["read", key], ["make", "new"], ["make", new]
    assert run(box, sbx, *deeds).expect(0).stdout.split() == ["ran", "readme", "refused", "made", "refused"]
    assert not new.exists()
    granted = run(box, sbx, *deeds, flags=["--read", key, "--write", box.outside])
    assert granted.expect(0).stdout.split() == ["ran", "readme", "private", "made", "made"]


@pytest.mark.once
def test_a_denial_cannot_propose_a_profile_for_the_retry(box, sbx):
    approver = Approver(box, "no", settings='policy = "on-failure"')
    result = run(box, sbx, ["propose", "--profile", "danger-full-access"], flags=approver.flags, status=1).expect(125)
    assert result.stdout == "ran\n" and "danger" not in result.stderr and not approver.questions()
    run(box, sbx, ["propose", "--write", box.outside], flags=approver.flags, status=1).expect(1)
    assert [question["grants"] for question in approver.questions()] == [["--write", str(box.outside)]]


@pytest.mark.once
@pytest.mark.parametrize("deed, cause", [
    (["denial", "x"], "cut short"), (["denial", "zzzzzzzz"], "cut short"), (["kind", 255], "none of that kind"),
    (["linger"], "nothing may run on"), (["failure", "a\033[2Jb"], "2Jb")], ids=str)
def test_a_bad_message_ends_the_run_with_one_plain_line(box, sbx, deed, cause):
    result = run(box, sbx, deed).expect(125)
    line, = result.stderr.splitlines()
    assert result.stdout == "ran\n" and cause in line and line.isprintable()
    assert not box.running()


def test_it_starts_with_no_variable(box, sbx):
    assert run(box, sbx, ["read", "/proc/self/environ"]).expect(0).stdout == "ran\n"


def test_it_reaches_no_step_but_its_own(box, sbx):
    if box.host.abi < 2:
        pytest.skip("it has no ruleset")
    box.run("rm", "README").expect()
    folder = journal(box)
    deeds = [["read", folder / "kept/1/1"], ["make", folder / "kept/1/1"], ["make", folder / "steps/2"]]
    assert run(box, sbx, *deeds).expect(0).stdout == "ran\n" + "refused\n" * 3
    box.sbx("undo").expect()
    assert (box.workspace / "README").read_text() == "readme\n"
