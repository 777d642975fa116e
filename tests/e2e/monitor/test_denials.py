"""A refusal explains itself, on stderr and in the report."""

import json
import signal

import pytest


def sbx_lines(result):
    return [line for line in result.stderr.splitlines() if line.startswith("sbx: ")]


def denial_lines(result):
    return [line for line in sbx_lines(result) if line.startswith("sbx: denied ")]


def run_with_report(box, text, *flags):
    result = box.sh(text, flags=["--report", box.top / "report.json", *flags])
    return result, json.loads((box.top / "report.json").read_text(encoding="utf-8"))


@pytest.mark.core
def test_a_denial_says_what_why_and_which_flag(box):
    file = box.outside / "file"
    line, = sbx_lines(box.sh("echo x > $OUTSIDE/file").expect_failure())
    assert line.startswith(f"sbx: denied write {file}: ") and line.endswith(f"--write {file}")


def test_for_a_new_path_the_suggestion_is_that_path(box):
    line, = sbx_lines(box.sh("mkdir $OUTSIDE/new").expect_failure())
    assert line.endswith(f"--write {box.outside}/new")


@pytest.mark.parametrize("target", ["../outside/it's $HOME here/new", ".git/refs/heads/new", ".mcp.json"])
def test_the_suggested_flag_works_in_a_shell(box, target):
    (box.outside / "it's $HOME here").mkdir()
    box.env["TARGET"] = target
    _, report = run_with_report(box, 'echo x > "$TARGET"')
    assert not (box.workspace / target).exists()
    box.prepare(f"""sbx run {report["denials"][0]["allow_with"]} -c 'echo x > "$TARGET"'""")
    assert (box.workspace / target).exists()


def test_the_suggestion_is_no_wider_for_a_path_that_the_mounts_leave_out(box):
    text = f"cat {box.outside}/file || mkdir {box.outside}/folder/new"
    _, report = run_with_report(box, text, "-p", "strict", "--trace")
    suggestions = {denial["target"]: denial["allow_with"] for denial in report["denials"]}
    assert suggestions[f"{box.outside}/file"] == f"--read {box.outside}/file"
    assert suggestions[f"{box.outside}/folder/new"] == f"--write {box.outside}/folder/new"


def test_denials_are_shown_once_each_and_ten_at_most(box):
    text = "for n in 1 1 1 $(seq 30); do mkdir $OUTSIDE/$n || true; done; exit 1"
    result, report = run_with_report(box, text)
    assert len(set(denial_lines(result))) == len(denial_lines(result)) == 10
    assert (report["denials"][0]["target"], report["denials"][0]["count"]) == (f"{box.outside}/1", 4)


def test_nothing_is_said_after_a_success_or_with_quiet(box):
    assert sbx_lines(box.sh("mkdir $OUTSIDE/new || true").expect(0)) == []
    assert sbx_lines(box.sh("mkdir $OUTSIDE/new", flags=["--quiet"]).expect_failure()) == []


def test_a_refused_settings_file_is_mentioned_even_after_a_success(box):
    line, = denial_lines(box.sh("touch .git/new || true; mkdir .vscode || true").expect(0))
    assert ".vscode" in line


def test_a_call_that_would_fail_anyway_is_no_denial(box):
    assert sbx_lines(box.sh("mkdir -p $OUTSIDE/folder; rm -f $OUTSIDE/absent; exit 1").expect(1)) == []


def test_refused_reads_are_reported_with_trace(box):
    lines = denial_lines(box.sh("cat ~/.ssh/key", flags=["--trace"]).expect_failure())
    assert any(line.startswith(f"sbx: denied read {box.home}/.ssh/key") for line in lines)


def test_a_hostile_name_stays_text(box):
    result, report = run_with_report(box, r"mkdir $OUTSIDE/$'a\e[2J\nsbx: forged\xff' 2> /dev/null")
    line, = result.stderr.splitlines()
    assert line.isprintable() and "forged" in line
    assert "forged" in report["denials"][0]["target"]


@pytest.mark.core
def test_the_report_describes_the_run(box):
    _, report = run_with_report(box, "git init -q made; mkdir $OUTSIDE/new || exit 3")
    expected = {"version": 1, "exit_code": 3, "timed_out": False, "output_truncated": False, "backend": box.backend,
                "created_repositories": report["created_repositories"]}
    assert {key: report[key] for key in expected} == expected
    assert not report["signal"] and report["duration_ms"] >= 0
    assert [path.removesuffix("/.git") for path in report["created_repositories"]] == [f"{box.workspace}/made"]
    denial, = report["denials"]
    assert (denial["operation"], denial["target"], denial["count"]) == ("write", f"{box.outside}/new", 1)
    assert denial["rule"] and denial["allow_with"] == f"--write {box.outside}/new"


def test_the_report_gives_the_signal(box):
    assert run_with_report(box, "kill -TERM $$")[1]["signal"] == signal.SIGTERM


def test_the_command_cannot_redirect_the_report(box):
    box.sh("ln -sf $OUTSIDE/file report.json || true", flags=["--report", "report.json"]).expect(0)
    assert (box.outside / "file").read_text() == "outside\n"


def test_pythons_bytecode_cache_does_not_crowd_out_other_denials(box):
    (box.outside / "module.py").write_text("")
    code = "import module; open('module.log', 'w')"
    result = box.sh(f'cd $OUTSIDE; python3 -c "{code}"').expect_failure()
    assert "module.log: outside" in result.stderr and "__pycache__" not in result.stderr
    assert not (box.outside / "__pycache__").exists()
    assert "__pycache__" in box.sh(f'cd $OUTSIDE; python3 -c "{code}"', flags=["--trace"]).stderr
