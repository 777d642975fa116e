"""Steps in shells, and the three commands from inside a sandbox."""

import pytest
from harness import python, wait_until
from steps import history, journal, tree
from terminal import Terminal


def test_a_command_takes_back_its_own_mistake(box):
    before = tree(box.workspace)
    result = box.sh("rm -r src; mv README other; sbx diff --stat; sbx undo; sbx history").expect()
    assert "deleted src/main.c" in result.stdout and "(undone by 2)" in result.stdout
    assert tree(box.workspace) == before
    assert "nothing to undo" in box.sbx("undo").expect(1).stderr


def test_each_shell_under_a_launch_is_a_step(box):
    texts = ["git commit -q --allow-empty -m wanted", "git reset -q --hard HEAD~; rm -r src", "ls", "sbx undo"]
    agent = python("import subprocess\nfor text in args: subprocess.run(['bash', '-c', text], check=True)", *texts)
    box.call("sbx-shell", "launch", "--git", "commit", "--", *agent).expect()
    assert [step["command"] for step in history(box)] == [*texts[:2], "sbx undo 2"]
    assert box.prepare("git log -1 --format=%s; git status --short").stdout == "wanted\n"


@pytest.mark.once
@pytest.mark.parametrize("shell, hook", [(["bash", "--norc"], 'eval "$(sbx-shell init)"'),
                                         (["zsh", "-f"], 'eval "$(sbx-shell init)"'),
                                         (["fish", "-N"], "eval (sbx-shell init)")])
def test_each_line_at_a_prompt_is_a_step(box, shell, hook):
    with Terminal(box, *shell) as terminal:
        terminal.type(hook + "\n")
        wait_until(lambda: open(f"/proc/{terminal.process.pid}/comm").read() == "sbx\n")
        status = "$status" if shell[0] == "fish" else "$?"
        terminal.type(f"touch one\nls\nrm README; false\necho status={status}\n")
        terminal.expect("status=1")
        terminal.type("sbx undo\nexit 0\n")
        assert terminal.status() == 0
    assert [step["command"] for step in history(box)] == ["touch one", "rm README; false", "sbx undo 2"]
    assert (box.workspace / "one").exists() and (box.workspace / "README").exists()


def test_a_hidden_file_is_neither_shown_nor_restored(box):
    box.prepare("echo canary > .env; echo canary > plain")
    box.sh("rm .env README; mv plain other.env").expect()
    hiding = ["--deny", "**/*.env"]
    result = box.sh("sbx diff; sbx diff --json; sbx undo --force || echo refused", flags=hiding).expect()
    assert "-readme" in result.stdout and "refused" in result.stdout and not (box.workspace / "README").exists()
    assert "canary" not in result.stdout and ".env" not in result.stdout + result.stderr
    box.sh("sbx undo --force -- plain", flags=hiding).expect(1)
    box.sh("sbx undo -- README .env", flags=hiding).expect()
    assert [(box.workspace / name).exists() for name in ("README", ".env", "plain")] == [True, False, False]
    assert "-canary" in box.sh("sbx diff 1; sbx undo 1").expect().stdout and (box.workspace / ".env").exists()


@pytest.mark.once
def test_a_masked_file_is_not_shown(box):
    box.prepare("echo API_TOKEN=canary-0123456789abcdef > .env")
    box.sh("echo MODE=test >> .env").expect()
    assert "canary" in box.sh("sbx diff").expect().stdout
    assert "canary" not in box.sh("sbx diff; sbx diff --json", flags=["--mask", ".env"]).expect().stdout


def test_an_undo_is_held_to_the_sandboxs_rules(box):
    box.prepare("echo hook > .git/hooks/pre-commit")
    box.sh("rm .git/hooks/pre-commit $OUTSIDE/file", flags=["--git", "write", "--write", box.outside]).expect()
    for path in (".git/hooks/pre-commit", "$OUTSIDE/file"):
        assert "not this sandbox's to change" in box.sh(f"sbx undo -- {path}").expect(1).stderr
    for flags in (["-p", "read-only"], ["--no-undo"]):
        assert "cannot undo" in box.sh("sbx history; sbx undo", flags=flags).expect(125).stderr
    assert not (box.outside / "file").exists() and not (box.workspace / ".git/hooks/pre-commit").exists()
    box.sh("sbx undo -- $OUTSIDE/file", flags=["--write", box.outside]).expect()
    assert (box.outside / "file").exists()


def test_the_journal_is_out_of_reach_whatever_is_granted(box):
    box.run("rm", "README").expect()
    kept = journal(box) / "kept/1/1"
    result = box.sh(f"""cat {kept} || :; ln {kept} x || :; rm -rf {journal(box)} || :; mv ~/.local ~/.gone || :
                        touch ~/ran""", flags=["--write", box.home]).expect()
    assert (box.home / "ran").exists() and "readme" not in result.stdout and kept.read_text() == "readme\n"
