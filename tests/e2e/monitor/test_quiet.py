"""A denial is shown when it did harm, and its advice is safe to follow."""

import json

import pytest

from harness import PYTHON

TRIES = "try: open(os.environ['OUTSIDE'] + '/probe', 'w')\nexcept OSError: pass"
INIT = 'eval "$(sbx-shell init {})"; '


def lines(result):
    return [line for line in result.stderr.splitlines() if line.startswith("sbx: ")]


def launched(box, text, *flags, **keywords):
    agent = "import subprocess, sys; sys.exit(subprocess.call(['bash', '-c', sys.argv[1]]))"
    return box.call("sbx-shell", "launch", *flags, "--", PYTHON, "-ISc", agent, text, **keywords)


WAYS = {"run": lambda box, text, *flags, **keywords: box.run("bash", "-c", text, flags=flags, **keywords),
        "launch": launched,
        "hook": lambda box, text, *flags, **keywords: box.call("bash", "-c", INIT.format(" ".join(flags)) + text,
                                                               **keywords)}
every_way = pytest.mark.parametrize("confined", WAYS.values(), ids=list(WAYS))


def remedy(confined, flags):
    return f"allow with sbx allow {flags}" if confined is launched else f"allow with {flags}"


@every_way
def test_a_success_is_quiet_but_for_the_log_and_trace(box, confined):
    (box.workspace / "probe.py").write_text("import os, sys\n" + TRIES + "\nprint('warning: cannot', file=sys.stderr)")
    text = f"touch README; git status -s; {PYTHON} -IS probe.py"
    assert lines(confined(box, text).expect(0)) == []
    assert f"{box.outside}/probe" in box.sbx("log", "--denials").stdout
    assert f"{box.outside}/probe" in confined(box, text, "--trace").expect(0).stderr
    assert f"{box.outside}/probe" in confined(box, text + "; exit 1").expect(1).stderr


@pytest.mark.once
@every_way
def test_a_known_probe_is_only_logged_even_after_a_failure(box, confined):
    text = "echo x > ~/.lesshst; exit 1"
    assert lines(confined(box, text).expect(1)) == []
    assert ".lesshst" in box.sbx("log", "--denials").stdout
    assert any(".lesshst" in line for line in lines(confined(box, text, "--trace")))


@pytest.mark.parametrize("failing, named", [
    ("touch $OUTSIDE/new", "/new"), ("echo > $OUTSIDE/new", "/new"), ("git commit -qm x --allow-empty", "--git commit"),
    ("curl -sS http://unlisted.test | cat; curl -fsS http://unlisted.test | cat", "--allow-domain unlisted.test")])
def test_a_shell_that_goes_on_tells_of_the_command_that_failed(box, failing, named):
    probe = f"{PYTHON} -ISc \"import os\n{TRIES}\""
    text = f"{probe}; echo > ~/.lesshst; {failing}; ls absent 2> /dev/null; true"
    result = launched(box, text, "--allow-domain", "listed.test").expect(0)
    line, = lines(result)
    assert named in line and result.stderr.count("sbx: ") == 1


@pytest.mark.once
@every_way
def test_a_half_done_push_is_explained(box, confined):
    box.prepare("git clone -q --bare . $OUTSIDE/origin; git remote add origin $OUTSIDE/origin; git switch -qc topic")
    push = "git push -qu origin topic --receive-pack 'sh -c \"git receive-pack $TMPDIR/copy\" --'"
    (box.top / "tmp").mkdir()
    text, env = f"cp -r $OUTSIDE/origin $TMPDIR/copy; {push}", {"TMPDIR": box.top / "tmp"}
    told = lines(confined(box, text, env=env).expect(0))
    assert told and all(line.endswith(remedy(confined, "--git commit")) for line in told)
    assert lines(confined(box, push, "--git", "commit", env=env).expect(0)) == []
    assert box.prepare("git config branch.topic.remote").stdout == "origin\n"


@pytest.mark.once
@every_way
def test_a_dropped_variable_is_named_after_a_failure(box, confined):
    env = {"SERVICE_TOKEN": "hunter2", "OTHER_TOKEN": "hunter2"}
    (box.workspace / "job.py").write_text("import os; os.environ['SERVICE_TOKEN']")
    for text in ('test -n "$SERVICE_TOKEN" -a -n "$MY_OTHER_TOKEN$HOME"', f"{PYTHON} -IS job.py"):
        result = confined(box, text, env=env).expect(1)
        line, = lines(result)
        assert line.endswith(remedy(confined, "--env SERVICE_TOKEN")) and "hunter2" not in result.stderr
        assert lines(confined(box, text, "--env", "SERVICE_TOKEN", env=env).expect(0)) == []
    assert lines(confined(box, 'test -z "$SERVICE_TOKEN"', env=env).expect(0)) == []


def test_a_tool_that_fails_on_a_denied_file_gets_its_line(box):
    (box.workspace / ".env").write_text("A=1")
    (box.workspace / "job.py").write_text("try: open('.env')\nexcept OSError: raise SystemExit('no settings')")
    line, = lines(box.run(PYTHON, "-IS", "job.py", flags=["--deny", ".env"]).expect(1))
    assert line.startswith(f"sbx: denied read {box.workspace}/.env: hidden by")
    assert lines(box.sh("cat .env || true", flags=["--deny", ".env"]).expect(0)) == []


@pytest.fixture
def advice(box):
    box.prepare("mkdir -p ~/.config ~/.gnupg ~/src/host/me; touch ~/notes ~/.gnupg/keys ~/src/list\n"
                "git init -q ~/src/host/me/app; git init -q $OUTSIDE/folder; touch $OUTSIDE/folder/a")

    def of(text):
        result = box.sh(text, flags=["--report", box.top / "report"]).expect_failure()
        report = json.loads((box.top / "report").read_text())
        assert lines(result) and len(lines(result)) == len(report["denials"])
        return {line.partition("; allow with ")[2] for line in lines(result)}, report
    return of


@pytest.mark.parametrize("text", [
    "rm ~/notes", "ln -s a ~/link", "mktemp ~/.config/tmp.XXXXXX", "ls ~/.config", "ls ~/src",
    "rm ~/src/list", "ln -s a ../link", "ls ~/.gnupg", "touch ~/.gnupg/new", "mkdir ~/.aws"])
def test_nothing_wide_is_proposed_or_learned(box, advice, text):
    flags, report = advice(text)
    assert flags == {""} and {denial["allow_with"] for denial in report["denials"]} == {""}
    assert "filesystem" not in box.sbx("learn", "-c", text).expect(0).stdout


def test_no_line_proposes_a_key(box, advice):
    assert advice("cat ~/.ssh/key")[0] == {""}


@pytest.mark.parametrize("text, wanted", [
    ("touch ~/x", "--write {home}/x"), ("mkdir -p ~/.config/tool/sub", "--write {home}/.config/tool"),
    ("sed -i s/a/b/ $OUTSIDE/folder/a", "--write {outside}/folder"),
    ("ls ~/src/host/me/app", "--read {home}/src/host/me/app"),
    ("git -C $OUTSIDE/folder add a", "--write {outside}/folder/.git --git commit")])
def test_the_least_that_works_is_proposed(box, advice, text, wanted):
    wanted = wanted.format(home=box.home, outside=box.outside)
    assert advice(text)[0] == {wanted}
    box.sh(text, flags=wanted.split()).expect(0)


@pytest.mark.parametrize("name, flags, wanted", [
    ("sedzypcg2", "O_RDWR|O_EXCL", ""), ("sedZYPCG2", "O_RDWR|O_EXCL", ""), ("save1234567890", "O_RDWR|O_EXCL", ""),
    ("settings", "O_RDWR", "/settings"), ("settings", "O_WRONLY|O_EXCL", "/settings")])
def test_a_temporary_name_may_look_like_a_word(box, advice, name, flags, wanted):
    text = f"{PYTHON} -ISc \"from os import *; open('$OUTSIDE/folder/{name}', O_CREAT|{flags}, 0o600)\""
    assert advice(text)[0] == {f"--write {box.outside}/folder{wanted}"}


@pytest.mark.once
def test_learning_leaves_a_probe_commented_out(box):
    text = f"{PYTHON} -ISc \"import os\n{TRIES}\"; echo > ~/.lesshst; touch $OUTSIDE/needed; true"
    learned = box.sbx("learn", "-c", text).expect(0).stdout
    box.run("sh", "-c", text, flags=box.profile(learned)).expect(0)
    assert (box.outside / "needed").exists() and f'# "{box.outside}/probe" = "write"' in learned
    assert not (box.outside / "probe").exists() and not (box.home / ".lesshst").exists()
