"""JSON and TOML from sbx cannot steer a terminal, and still decode to the text that they were given."""

import json

import pytest
from approver import Approver

pytestmark = pytest.mark.once
STEERING = "\u202e\x9b\x7f\x1b\u2028\u2066\u200b"
NAME = "é" + STEERING + "z"


def safe(text):
    assert not set(text) & set(STEERING)
    return text


def test_the_log_the_report_and_a_question(box):
    approver = Approver(box)
    report = box.top / "report.json"
    box.run("sh", "-c", 'touch "$OUTSIDE/$0"; sbx escalate --reason "$0" true "$0"', NAME,
            flags=[*approver.flags, "--report", report]).expect(0)
    assert json.loads(safe(report.read_text()))["denials"][0]["target"] == str(box.outside / NAME)
    assert json.loads(safe(approver.raw_questions()))["argv"] == ["true", NAME]
    for text in [(box.home / ".local/state/sbx/log.jsonl").read_text(), box.sbx("log", "--json").expect(0).stdout]:
        run, denial, approval, _ = map(json.loads, safe(text).splitlines())
        assert (run["argv"][-1], denial["target"], approval["reason"]) == (NAME, str(box.outside / NAME), NAME)


def test_a_stored_log_with_raw_characters(box):
    entry = {"version": 1, "event": "run", "argv": [NAME], "cwd": NAME}
    (box.home / ".local/state/sbx").mkdir(parents=True)
    line = json.dumps(entry, ensure_ascii=False, separators=(",\r\t", ":"))
    (box.home / ".local/state/sbx/log.jsonl").write_text(line + "\n")
    shown = safe(box.sbx("log", "--json").expect(0).stdout)
    assert list(json.loads(shown).items()) == list(entry.items()) and "é" in shown and "\t" not in shown
    assert "run" in safe(box.sbx("log").expect(0).stdout)


def test_why_and_explain(box):
    path = str(box.outside / NAME)
    assert json.loads(safe(box.sbx("why", "--json", "write", path).expect(1).stdout))["target"] == path
    explained = json.loads(safe(box.sbx("explain", "--json", "--deny", path).expect(0).stdout))
    assert json.dumps(path) in json.dumps(explained)


def test_learned_and_imported_profiles(box):
    path = box.outside / NAME
    path.mkdir()
    learned = box.sbx("learn", "--", "touch", path / "new").expect(0)
    box.run("touch", path / "new", flags=box.profile(safe(learned.stdout))).expect(0)
    (box.top / NAME).write_text(json.dumps({"filesystem": {"denyRead": [str(path)], NAME: NAME}}))
    imported = box.sbx("import", "srt", box.top / NAME).expect(0)
    assert safe(imported.stderr)
    result = box.run("cat", path / "new", box.outside / "file", flags=box.profile(safe(imported.stdout)))
    assert result.expect(1).stdout == "outside\n"
