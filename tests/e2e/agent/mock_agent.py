"""An agent named `mock`, which runs the Python that it is given in its own process."""

import textwrap

from harness import PRELUDE, PYTHON

LOGIN = "a-mock-login-0123456789"
PROGRAM = f"#!{PYTHON} -BIS\n" + PRELUDE + '''
import json, subprocess
from pathlib import Path
home = Path.home()
state = home / ".mock"
def sh(text, **keywords):
    return subprocess.run(["/bin/sh", "-c", text], capture_output=True, text=True, **keywords)
def hook(event, **fields):
    return sh(os.environ["MOCK_HOOK"] + " " + event, input=json.dumps(fields))
exec(args.pop())
'''
DESCRIPTION = """
read = ["~/.mock"]
write = ["~/.mock/history/", "~/.mock/refresh.lock"]
login = ["~/.mock/login.json*"]
env = ["MOCK_KEY"]
"""


class MockAgent:
    def __init__(self, box):
        self.box, self.state = box, box.home / ".mock"
        (box.home / "bin").mkdir()
        (box.home / "bin/mock").write_text(PROGRAM)
        (box.home / "bin/mock").chmod(0o755)
        box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
        self.file = box.home / ".config/sbx/agents/mock.toml"
        self.file.parent.mkdir(parents=True)
        self.describe()

    def describe(self, more="", start=DESCRIPTION):
        self.file.write_text(start + textwrap.dedent(more))

    def sign_in(self):
        self.state.mkdir(exist_ok=True)
        (self.state / "login.json").write_text(LOGIN)
        (self.state / "hooks.json").write_text("{}")

    def run(self, code, flags=(), **keywords):
        return self.box.sbx("agent", *flags, "mock", textwrap.dedent(code), **keywords)
