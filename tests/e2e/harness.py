"""A scratch world in which to call the built sbx, and small tools for looking at the result."""

import fcntl
import json
import os
import signal
import socket
import stat
import struct
import subprocess
import textwrap
import time
from pathlib import Path

PYTHON = "/usr/bin/python3"
PATIENCE = 60 * float(os.environ.get("SBX_TEST_PATIENCE", 1))  # seconds; only a hang should ever reach it
PRELUDE = """\
import ctypes, errno, fcntl, os, signal, socket, struct, sys, time
args = sys.argv[1:]
def error_of(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except OSError as error:
        return errno.errorcode[error.errno]
def syscall(*arguments):
    libc = ctypes.CDLL(None, use_errno=True)
    result = libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), "syscall")
    return result
"""


def python(code, *args):
    """The command that runs this code, after PRELUDE."""
    return [PYTHON, "-BISc", PRELUDE + textwrap.dedent(code), *args]


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def wait_for_file(path):
    wait_until(path.exists, path)


def lock_everything(state):
    """Takes all the locks that the user's sandboxes share, until this descriptor of the state folder is closed."""
    fcntl.fcntl(state, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0))


def is_awaited(state):
    """Whether a supervisor is trying for one of them just now. It takes a byte before it looks for rivals."""
    inode = f":{os.fstat(state).st_ino} "
    return any(inode in line and "EOF" not in line for _ in range(500)
               for line in Path("/proc/locks").read_text().splitlines())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def snapshot(path):
    """Everything about a tree that a change to it would alter."""
    if not os.path.lexists(path):
        return None
    info = path.lstat()
    if stat.S_ISDIR(info.st_mode):
        content = {child.name: snapshot(child) for child in path.iterdir()}
    elif stat.S_ISLNK(info.st_mode):
        content = os.readlink(path)
    else:
        content = path.read_bytes() if stat.S_ISREG(info.st_mode) else None
    return info.st_ino, info.st_mode, info.st_uid, info.st_nlink, info.st_mtime_ns, info.st_ctime_ns, content


def children(pid):
    found = []
    try:
        for task in os.listdir(f"/proc/{pid}/task"):
            found += map(int, Path(f"/proc/{pid}/task/{task}/children").read_text().split())
    except (FileNotFoundError, ProcessLookupError):
        pass
    return found


def descendants(pid):
    return [found for child in children(pid) for found in (child, *descendants(child))]


def process_name(pid):
    """Empty if the process is gone."""
    try:
        return Path(f"/proc/{pid}/comm").read_text().removesuffix("\n")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def process_state(pid):
    """The letter that ps shows, or "X" if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


class Finished(subprocess.CompletedProcess):
    def expect(self, status=0):
        assert self.returncode == status, f"status {self.returncode}, not {status}\n{self.stdout}{self.stderr}"
        return self

    def expect_failure(self):
        """The command itself ran and failed: sbx did not refuse to start it."""
        failed = self.returncode > 0 and self.returncode not in range(124, 128)
        assert failed, f"status {self.returncode}\n{self.stdout}{self.stderr}"
        return self

    def json(self):
        return json.loads(self.stdout)


class Box:
    """A home, a workspace that is a git repository, and a folder outside both, on one kind of host.

    Commands start in the workspace, each in a session of its own, with `env` and nothing else. `$OUTSIDE` names the
    outside folder, which holds `file`. Keywords go to Popen, except that `env` adds to the environment.
    """

    def __init__(self, top, prefix, helpers, host):
        self.top, self.prefix, self.helpers, self.host, self.backend = top, prefix, helpers, host, host.backend
        self.home, self.workspace, self.outside = top / "home", top / "workspace", top / "outside"
        self.env = {"PATH": f"{prefix}/bin:{helpers}:/usr/bin:/bin:/usr/sbin:/sbin", "HOME": self.home,
                    "LANG": "C.UTF-8", "TERM": "dumb", "SHELL": "/bin/bash", "OUTSIDE": self.outside}
        if host.abi_limit:
            self.env["SBX_TEST_LANDLOCK_ABI"] = host.abi_limit
        self._started, self._earlier = [], set(children(os.getpid()))

    def on_host(self, *argv):
        """The words that run a command on this kind of host."""
        imitation = [] if self.host.kind == "plain" else [self.helpers / "as-host", self.host.kind]
        return [word if isinstance(word, bytes) else str(word) for word in (*imitation, *argv)]

    def start(self, *argv, env=None, **keywords):
        """Starts any command, unconfined, and returns its Popen. It ends with the test at the latest."""
        defaults = dict(cwd=self.workspace, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        encoding="utf-8", errors="surrogateescape", start_new_session=True)
        merged = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        self._started.append(subprocess.Popen(self.on_host(*argv), env=merged, **{**defaults, **keywords}))
        return self._started[-1]

    def finish(self, process, input=None, timeout=PATIENCE):
        stdout, stderr = process.communicate(input, timeout)
        return Finished(process.args, process.returncode, stdout, stderr)

    def call(self, *argv, input=None, timeout=PATIENCE, **keywords):
        """Runs any command, unconfined."""
        if input is not None:
            keywords["stdin"] = subprocess.PIPE
        return self.finish(self.start(*argv, **keywords), input, timeout)

    def sbx(self, *args, **keywords):
        return self.call("sbx", *args, **keywords)

    def run(self, *command, flags=(), **keywords):
        """sbx run FLAGS -- COMMAND"""
        return self.sbx("run", *flags, "--", *command, **keywords)

    def sh(self, text, **keywords):
        """Runs shell text confined. It stops at the first command that fails."""
        return self.run("bash", "-ec", textwrap.dedent(text), **keywords)

    def py(self, code, *args, **keywords):
        """Runs Python confined."""
        return self.run(*python(code, *args), **keywords)

    def prepare(self, text):
        """Runs shell text unconfined. It must succeed."""
        return self.call("bash", "-ec", textwrap.dedent(text)).expect(0)

    def profile(self, text, name="profile.toml"):
        """Writes a profile, and returns the flags that select it."""
        (self.top / name).write_text(textwrap.dedent(text))
        return ["-p", self.top / name]

    def _children(self):
        return [pid for pid in children(os.getpid()) if pid not in self._earlier]

    def running(self):
        """The live processes that this test started, directly or not. Orphans count: pytest is their subreaper."""
        while True:
            before = self._children()
            live = [pid for child in before for pid in (child, *descendants(child)) if process_state(pid) not in "ZX"]
            if self._children() == before:  # else an orphan has changed its parent, and may have been missed
                return live

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
            for stream in (process.stdout, process.stderr):
                if stream:
                    stream.close()
        while orphans := self._children():
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, os.WNOHANG)
            time.sleep(0.001)
