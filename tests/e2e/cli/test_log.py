"""The log and `sbx log`."""

import json

import pytest
from approver import Approver

pytestmark = pytest.mark.once
MIB = 1 << 20


@pytest.fixture
def log(box):
    (box.home / ".local/state/sbx").mkdir(parents=True)
    return box.home / ".local/state/sbx/log.jsonl"


def entries(text):
    return [json.loads(line) for line in text.splitlines()]


def test_runs_denials_and_approvals_are_logged_without_secrets(box, log):
    box.run("sh", "-c", "touch $OUTSIDE/$1 $OUTSIDE/$1; sbx escalate --reason $1 true $1; exit 3", b"\xff\n\033\"",
            "hunter2-abc", flags=Approver(box).flags, env={"API_TOKEN": "hunter2-abc"}).expect(3)
    run, denial, approval, end = entries(log.read_text())
    assert run["argv"][3:] == ['\\xff\n\033"', "[redacted]"] and run["workspace"] == str(box.workspace)
    assert denial["target"] == f"{box.outside}/[redacted]"
    assert (approval["answer"], approval["by"], end["exit_code"]) == ("once", "approver", 3)
    assert "hunter2" not in log.read_text() and log.stat().st_mode & 0o777 == 0o600
    shown = box.sbx("log").expect(0).stdout
    assert len(shown.splitlines()) == 4 and "\033" not in shown


def test_a_log_that_others_could_read_is_closed_to_them(box, log):
    log.touch()
    log.chmod(0o644)
    box.run("true").expect(0)
    assert entries(log.read_text()) and log.stat().st_mode & 0o777 == 0o600


def test_entries_can_be_filtered(box, log):
    box.sh("touch $OUTSIDE/new").expect(1)
    box.run("true", flags=["-C", box.outside]).expect(0)

    def events(*flags):
        return [entry["event"] for entry in entries(box.sbx("log", "--json", *flags).expect(0).stdout)]
    assert events("--denials") == ["denial"]
    assert events("-C", "../outside") == ["run", "end"]
    assert events("-C", ".", "-n", "2") == ["denial", "end"]
    box.sbx("log", "-n", "many").expect(125)


def test_a_torn_line_loses_only_itself(box, log):
    log.write_text('[1]\n{"version":1,"event":"run","argv":7}\n{"version":1,"ti')
    box.run("true").expect(0)
    assert [entry["event"] for entry in entries(log.read_text().split("\n", 3)[3])] == ["run", "end"]
    assert len(box.sbx("log").expect(0).stdout.splitlines()) == 2


def test_concurrent_runs_lose_no_line_across_a_rotation(box, log):
    log.write_text(" " * (4 * MIB - 50_000) + "\n")
    for run in [box.start("sbx", "run", "true", "x" * 6000) for _ in range(20)]:
        box.finish(run).expect(0)
    assert len(entries(box.sbx("log", "--json").expect(0).stdout)) == 40
    assert log.stat().st_size < MIB and log.with_name("log.1.jsonl").stat().st_size >= 4 * MIB


def test_a_flood_of_denials_does_not_fill_the_log(box, log):
    box.py("for i in range(5000): error_of(os.mkdir, f'{args[0]}/{i:0200}')", box.outside).expect(0)
    assert log.stat().st_size < MIB and entries(log.read_text())[-1]["left_out"] > 0


@pytest.mark.parametrize("obstacle", ["mkdir $log", "mkfifo $log", "ln -s $OUTSIDE/file $log", "ulimit -f 0",
                                      "export HOME=/proc/nowhere"])
def test_a_log_that_cannot_be_written_does_not_stop_a_run(box, log, obstacle):
    result = box.call("sh", "-ec", f"{obstacle}; sbx run echo ran", env={"log": log}).expect(0)
    assert (result.stdout, result.stderr, (box.outside / "file").read_text()) == ("ran\n", "", "outside\n")
