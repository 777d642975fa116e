"""A secret that the user saves in a settings file while a long-lived sandbox runs."""

import subprocess

import pytest
from harness import python, wait_for_file
from mock_agent import MockAgent

TOKEN = "s3cr3t0123456789abcdef0123456789"
FILES = {".profile": ("export EDITOR=vi\n", f"export SERVICE_API_KEY={TOKEN}\n", "export PAGER=less\n"),
         ".npmrc": ("fund=false\n", f"//team.test/:_authToken={TOKEN}\n", "audit=false\n")}
# Each reads the file once before the user's edit, and once after it.
TWICE = """
import subprocess
for last in (False, True):
    subprocess.run(["/bin/bash", "-c", "cat ~/{name}; echo status $?"], stdin=socket.socketpair()[0])
    if not last:
        open("started", "w").close()
        input()
"""


def start(box, way, name, flags):
    code = TWICE.format(name=name)
    if way == "agent":
        MockAgent(box)
        words = ["sbx", "agent", *flags, "mock", code]
    elif way == "launch":
        words = ["sbx-shell", "launch", *flags, "--", *python(code)]
    else:  # the supervisor makes each open, as in an interactive shell
        words = ["sbx", "run", *flags, "--deny", "**/*.hidden", "--", *python(code)]
    return box.start(*words, stdin=subprocess.PIPE)


def read_after_edit(box, way, name, added, flags=(), by_rename=False):
    file, text = box.home / name, FILES[name][0]
    file.write_text(text)
    command = start(box, way, name, flags)
    wait_for_file(box.workspace / "started")
    saved = box.home / "saved" if by_rename else file
    saved.write_text(text + added)
    saved.rename(file)
    output = box.finish(command, "\n").expect(0).stdout
    assert output.startswith(text + "status 0\n")
    return output.removeprefix(text + "status 0\n")


WAYS = pytest.mark.parametrize("way", ["agent", "launch", "supervised"])


@WAYS
@pytest.mark.parametrize("name, flags, by_rename", [(".profile", [], False), (".npmrc", [], True),
                                                    (".npmrc", ["--read", "~"], False)])
def test_a_later_command_cannot_read_it(box, way, name, flags, by_rename):
    assert read_after_edit(box, way, name, FILES[name][1], flags, by_rename) == "status 1\n"


@WAYS
def test_a_harmless_edit_is_read(box, way):
    text, _, harmless = FILES[".profile"]
    assert read_after_edit(box, way, ".profile", harmless) == text + harmless + "status 0\n"


@WAYS
@pytest.mark.parametrize("flag", ["--read", "--write"])
def test_a_file_that_is_granted_by_name_stays_open(box, way, flag):
    text, secret, _ = FILES[".npmrc"]
    assert read_after_edit(box, way, ".npmrc", secret, [flag, "~/.npmrc"]) == text + secret + "status 0\n"
