"""Files that sbx 0.1.0 read or wrote still mean the same.

stored/0.1.0/state is what that program (commit edda63e) left after these commands, in RECORDED_IN with
stored/0.1.0/project as its .sbx: `sbx run -- git init -q lib`, a refused `touch`, an approved `sbx escalate`, and
`sbx trust`. It also took the two TOML files beside them. Never edit these files; a later release adds a folder.

The names of records depend on paths and inodes, so the tests spell them anew, in a way checked against the stored ones.
"""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

STORED = Path(__file__).parent / "stored/0.1.0"
RECORDED_IN = Path("/var/tmp/stored/workspace")
RECORDED_REPOSITORY = "254 0 1179660 1798612081.844450189"  # what STAT printed for lib/.git
STAT = ["stat", "--format=%Hd %Ld %i %.9W"]


def state_file(box, name):
    path = box.home / ".local/state/sbx" / name
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    return path


def trust_record(workspace):
    paths = {name: bytes(workspace / ".sbx") + b"/" + name.encode() for name in ("profile.toml", "base.toml")}
    fields = [field for name, path in paths.items() for field in (path, (STORED / "project" / name).read_bytes())]
    fnv1a = 0xcbf29ce484222325
    for byte in paths["profile.toml"]:
        fnv1a = (fnv1a ^ byte) * 0x100000001b3 % 2**64
    return f"trusted/{fnv1a}", b"sbx trust record 1\n%bend\n" % b"".join(b"%d\n%b\n" % (len(f), f) for f in fields)


def repository_record(stat_line):
    major, minor, inode, seconds, nanoseconds = map(int, stat_line.replace(".", " ").split())
    return f"repositories/{major}.{minor}-{inode}-{seconds}.{nanoseconds}"


def test_a_profile_with_every_key(box):
    box.prepare("mkdir -p private ~/data ~/notes ~/.mytool; echo x | tee private/a a.env ~/notes/a ~/.mytool/login")
    flags = ["-p", STORED / "every-key.toml"]
    env = {"API_TOKEN": "the-real-token", "TRACKER_TOKEN": "another-token", "MYTOOL_A": "passed", "OTHER": "dropped"}
    result = box.sh("""
        cat ~/notes/a > ~/data/copy
        git commit -q --allow-empty -m second
        for file in private/a a.env ~/.mytool/login; do cat $file && exit 1; done
        for file in README ~/notes/a .mytool; do echo > $file && exit 1; done
        echo $COLOUR $MYTOOL_A $OTHER
        echo $API_TOKEN
    """, flags=flags, env=env).expect(0)
    variables, token = result.stdout.splitlines()
    assert variables == "green passed" and token not in ("", env["API_TOKEN"])
    assert (box.home / "data/copy").read_text() == "x\n" and (box.workspace / "README").read_text() == "readme\n"
    assert box.sbx("check", *flags, "--", "git", "send-email", env=env).stdout == "forbid\n"
    for host, status in (("a.example.org:443", 0), ("uploads.example.org:443", 1), ("registry.example.net:80", 1)):
        box.sbx("why", *flags, "connect", host, env=env).expect(status)


def test_requirements_with_every_key(box):
    flags = ["--requirements", STORED / "requirements.toml"]
    box.sh("touch new; cat src/main.c || echo > README", flags=flags).expect_failure()
    assert (box.workspace / "new").exists() and (box.workspace / "README").read_text() == "readme\n"
    assert box.sbx("check", *flags, "--", "git", "push").stdout == "forbid\n"
    box.run("true", flags=[*flags, "--git", "commit", "--allow-port", "5432", "--env", "MYTOOL_A"]).expect(0)
    for more in (["--net"], ["--git", "write"], ["--allow-port", "1"], ["--write", box.outside], ["--env", "OTHER"]):
        assert "requirements.toml" in box.run("true", flags=[*flags, *more]).expect(125).stderr


def test_a_trust_record(box):
    name, record = trust_record(RECORDED_IN)
    assert (STORED / "state" / name).read_bytes() == record

    shutil.copytree(STORED / "project", box.workspace / ".sbx")
    command = "echo $COLOUR > $OUTSIDE/new"
    box.sh(command).expect_failure()
    name, record = trust_record(box.workspace)
    state_file(box, name).write_bytes(record)
    assert box.sh(command).expect(0).stderr == ""
    assert (box.outside / "new").read_text() == "grün\n"

    box.sbx("trust", "--revoke").expect(0)
    box.sh(command).expect_failure()


def test_a_repository_record(box):
    assert (STORED / "state" / repository_record(RECORDED_REPOSITORY)).read_bytes() == b""

    box.prepare("git init -q lib")
    box.sh("rm -rf lib").expect_failure()
    record = state_file(box, repository_record(box.call(*STAT, "lib/.git").expect(0).stdout))
    record.touch(0o400)
    box.run("true").expect(0)  # a run sweeps out records that it takes for stale
    box.sh("rm -rf lib").expect(0)
    assert not (box.workspace / "lib").exists()


def test_a_log(box):
    stored = (STORED / "state/log.jsonl").read_text()
    state_file(box, "log.jsonl").write_text(stored)
    box.run("echo", "today").expect(0)

    entries = [json.loads(line) for line in box.sbx("log", "--json").expect(0).stdout.splitlines()]
    old = [json.loads(line) for line in stored.splitlines()]
    assert entries[:len(old)] == old and entries[len(old)]["argv"] == ["echo", "today"]

    shown = box.sbx("log").expect(0)
    lines = shown.stdout.splitlines()
    assert shown.stderr == "" and len(lines) == len(entries)
    assert "run git init -q lib" in lines[0] and "status 1 after 33 ms" in lines[4] and "once, by approver" in lines[6]
    assert box.sbx("log", "--denials").stdout.splitlines() == [lines[3]]
    assert lines[3].endswith("outside the writable paths; allow with --write /var/tmp/stored/outside")
