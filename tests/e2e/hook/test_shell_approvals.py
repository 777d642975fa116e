"""Approvals, limits and the log, from a hooked shell and under `sbx-shell launch`."""

import json
import shlex

import pytest
from approver import Approver, rule
from terminal import Terminal

AGENT = "import subprocess, sys\nfor text in sys.argv[1:]: print(subprocess.run(['bash', '-c', text]).returncode)"


def hooked(flags, text, shell="bash"):
    return [shell, "-c", f'eval "$(sbx-shell init {shlex.join(map(str, flags))})"\n{text}']


def launch(box, flags, *texts):
    return box.call("sbx-shell", "launch", *flags, "--", "/usr/bin/python3", "-uc", AGENT, *texts).expect(0)


def test_a_hooked_shell_is_told_how_to_ask_and_can(box):
    text = "touch $OUTSIDE/new; test ! -e $OUTSIDE/new && sbx escalate touch $OUTSIDE/new"
    assert "sbx escalate --reason" in box.call(*hooked(Approver(box).flags, text)).expect(0).stderr
    assert (box.outside / "new").exists()
    events = [json.loads(line)["event"] for line in box.sbx("log", "--json").stdout.splitlines()]
    assert events == ["run", "denial", "approval", "end"]


@pytest.mark.once
def test_a_hooked_shell_never_asks_at_its_terminal(box):
    with Terminal(box, *hooked([], "sbx escalate true")) as terminal:
        terminal.expect("nobody is there")
        assert terminal.status() == 126


@pytest.mark.once
def test_always_lasts_for_one_launch(box):
    approver, text = Approver(box, "always"), "sbx escalate bash -c 'sbx status'"
    assert launch(box, approver.flags, text, text).stdout == "not confined\n1\n" * 2
    assert len(approver.questions()) == 1
    launch(box, approver.flags, text)
    assert len(approver.questions()) == 2


@pytest.mark.once
@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_untrusted_judges_each_program_of_a_hooked_shell(box, shell):
    approver = Approver(box, "no", settings='policy = "untrusted"')
    assert box.call(*hooked(approver.flags, "cat README; rm README", shell)).expect(126).stdout == "readme\n"
    assert [question["argv"] for question in approver.questions()] == [["rm", "README"]]
    assert (box.workspace / "README").exists()


@pytest.mark.once
@pytest.mark.parametrize("answer, status", [("no", 126), ("once", 0)])
def test_untrusted_judges_the_text_of_a_launched_shell(box, answer, status):
    approver = Approver(box, answer, settings='policy = "untrusted"')
    assert launch(box, approver.flags, "cat README", "echo > a; touch b").stdout == f"readme\n0\n{status}\n"
    assert len(approver.questions()) == 1 and (box.workspace / "a").exists() == (status == 0)


def test_limits_and_rules_hold_under_a_launch(box):
    flags = [*Approver(box, rules=rule("forbid", "touch")).flags, "--max-lines", "2", "--max-processes", "4",
             "--max-memory", "60MiB"]
    result = launch(box, flags, "seq 9", "true; touch a", "sh -c 'sleep 2 | sleep 2 | sleep 2 | sleep 2 | sleep 2'",
                    """/usr/bin/python3 -c 'import time; held = b"x" * (90 << 20); time.sleep(600)'; true""")
    assert result.stdout.split()[:4] == ["1", "9", "0", "126"] and not (box.workspace / "a").exists()
    assert "the limit of 4 processes" in result.stderr and "--max-memory" in result.stderr
