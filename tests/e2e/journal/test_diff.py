"""sbx diff and sbx history."""

import random
import shutil

import pytest
from steps import history, tree
from terminal import Terminal

pytestmark = pytest.mark.once


def test_patch_takes_the_diff(box):
    lines = [f"line {number % 40}\n" for number in range(300)]
    (box.workspace / "long").write_text("".join(lines))
    generator = random.Random(1)
    for _ in range(30):
        at = generator.randrange(len(lines))
        lines[at:at + generator.randrange(3)] = ["new\n"] * generator.randrange(3)
    (box.outside / "long").write_text("".join(lines))
    box.prepare("""printf 'a\\r\\nb' > crlf; touch empty 'a b' filled; ln -s README link; ln -s README relinked
                   echo x > becomes-link; echo x > script; echo -- > dashes""")
    shutil.copytree(box.workspace, box.top / "copy", symlinks=True)
    box.sh("""cp $OUTSIDE/long long; printf 'a\\r\\nc' > crlf; rm empty link; echo x > 'a b'; touch new-empty
              echo y > $'\\e[1m"\\xff\\n'; mv src code; ln -sf crlf relinked; ln -sf crlf becomes-link""").expect()
    box.sh("chmod +x script; echo z > filled; echo ++ > dashes; : > README; echo 'all:' > Makefile").expect()
    patch = box.call("sbx", "diff", "--since", "1", encoding=None, errors=None).expect().stdout
    box.call("patch", "-p1", "-d", box.top / "copy", input=patch, encoding=None, errors=None).expect()
    assert tree(box.top / "copy") == tree(box.workspace)


def test_an_earlier_step_is_shown_as_it_was(box):
    for text in ("echo one > README", "mv README moved", "echo two > moved"):
        box.sh(text).expect()
    assert box.sbx("diff", "1").expect().stdout.endswith("@@ -1 +1 @@\n-readme\n+one\n")
    box.prepare("echo human > moved")
    assert "has changed since" in box.sbx("diff").expect().stdout


def test_what_is_summed_up_and_marked(box):
    box.sh("""printf '\\0' > binary; truncate -s 9M large; mkdir -p node_modules/x .github/workflows
              echo on: push > .github/workflows/ci.yml; echo {} > src/package.json""").expect()
    assert box.sbx("diff", "--stat").expect().stdout.splitlines() == [
        "made    .github/workflows/ci.yml | +1 -0 | runs outside the sandbox: CI workflow",
        "made    binary | binary, 0 -> 1 bytes",
        "made    large | large, 0 -> 9437184 bytes",
        "made    src/package.json | +1 -0 | runs outside the sandbox: package scripts",
        "# changes in node_modules/ were not kept: it is a skipped folder"]
    shown = box.sbx("diff", "--json", "--", "src", "node_modules").expect().json()
    assert shown["skipped"] == ["node_modules"]
    assert [file["runs_outside"] for file in shown["files"]] == ["package scripts"]


def test_a_terminal_gets_colours_a_pager_and_no_byte_of_the_commands(box):
    box.sh("printf 'a\\t\\e]0;x\\a\\xc2\\x9b\\r\\n' > $'\\e[2J' # \x1b[2J").expect()
    with Terminal(box, "sbx", "diff", env={"TERM": "xterm", "PAGER": "sed s/^/paged:/; echo end"}) as terminal:
        shown = terminal.expect("end")
    assert "paged:\x1b[32m+a\t\\x1b]0;x\\x07\\xc2\\x9b\\x0d\x1b[m" in shown and "\x1b[2J" not in shown
    for words in (["history"], ["history", "--json"], ["diff", "--stat"], ["diff", "--json"], ["undo", "--dry-run"]):
        shown = box.sbx(*words).expect().stdout
        assert "2J" in shown and "\x1b" not in shown


def test_history_names_each_command_without_its_secrets(box):
    assert history(box) == []
    box.sbx("run", "-c", "API_TOKEN=hunter2hunter2 touch new").expect()
    box.sbx("undo").expect()
    first, second = history(box)
    assert first["command"].endswith(" touch new") and "hunter2" not in first["command"] and first["undone_by"] == 2
    assert second["command"] == "sbx undo 1" and second["undoes"] == {"first": 1, "last": 1, "wholly": True}
    assert "(undone by 2)" in box.sbx("history", "-C", box.workspace, cwd=box.outside).expect().stdout
