"""Runs one shell function in a home, a workspace and namespaces of its own, natively or confined."""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
NATIVE = "native"
ORDINARY_USER = "daemon"  # not "nobody", who seems to own all other users' files in a user namespace
TOOLCHAINS = "home/sdk/current"  # no tool's file names it, so only $PATH opens it
PATIENCE = 1800  # seconds; only a hang should reach it


@dataclass
class Outcome:
    folder: Path
    status: int
    output: str
    backend: str
    denials: list[str]
    remarks: list[str]  # the lines that sbx printed


def namespace_words() -> list[str]:
    """The words that give a command a network, a /tmp and processes of its own. None if this host has no way."""
    words = ["unshare", "--net", "--ipc", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid() != 0:
        words += ["--map-current-user", "--keep-caps"]
    return words if subprocess.run([*words, "true"], capture_output=True).returncode == 0 else []


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class World:
    def __init__(self, top: Path, build: Path, store: Path, as_root: bool) -> None:
        self.top, self.store = top, store
        self.user = pwd.getpwnam(ORDINARY_USER) if os.geteuid() == 0 and not as_root else pwd.getpwuid(os.geteuid())
        self.namespaces = namespace_words()
        # Copies, since the user may not be able to read the originals.
        top.chmod(0o755)
        for part in ("bin", "lib", "share"):
            if (build / part).exists():
                shutil.copytree(build / part, top / "prefix" / part, symlinks=True)
        shutil.copy(build / "tests/bin/as-host", top / "prefix/bin")
        shutil.copytree(HERE, top / "scripts")

    def environment(self, folder: Path) -> dict[str, str]:
        toolchains = folder / TOOLCHAINS if self.namespaces else self.store / "conda"
        return {"PATH": f"{self.top}/prefix/bin:/usr/bin:/bin:/usr/sbin:/sbin:{toolchains}/bin",
                "HOME": f"{folder}/home", "USER": self.user.pw_name, "SHELL": "/bin/bash", "LANG": "C.UTF-8",
                "TERM": "xterm", "STORE": str(self.store), "PORT": str(free_port()),
                "JAVA_TOOL_OPTIONS": f"-Duser.home={folder}/home"}  # Java does not take it from $HOME

    def entrance(self, folder: Path) -> list[str]:
        # A shell ignores SIGINT in its background jobs, and some tests need it.
        words = ["env", "--default-signal", "setpriv", "--pdeathsig", "KILL"]
        if self.namespaces:
            # The shell stays as process 1, to reap orphans.
            mounts = 'mount --bind "$0" /tmp && { ! [ -d "$1" ] || mount --bind "$1" "$2"; }'
            words += [*self.namespaces, "bash", "-c", f'ip link set lo up && {mounts} && "${{@:3}}"; exit',
                      str(folder / "tmp"), str(self.store / "conda"), str(folder / TOOLCHAINS)]
        if self.user.pw_uid != os.geteuid():
            return [*words, "setpriv", f"--reuid={self.user.pw_uid}", f"--regid={self.user.pw_gid}", "--clear-groups"]
        return [*words, "setpriv", "--inh-caps=-all", "--ambient-caps=-all"]

    def run(self, script: str, host: str, function: str, *arguments: str) -> Outcome:
        """`host` is NATIVE, or the kind of host on which the function runs under `sbx run`."""
        folder = Path(tempfile.mkdtemp(prefix=f"{Path(script).stem}.{host}.", dir=self.top))
        (folder / "tmp").mkdir()
        (folder / "tmp").chmod(0o1777)
        (folder / TOOLCHAINS).mkdir(parents=True)
        for made in (folder, folder / "home"):
            os.chown(made, self.user.pw_uid, self.user.pw_gid)
        command = [*self.entrance(folder), "bash", f"{self.top}/scripts/stage.sh", host,
                   f"{self.top}/scripts/{script}", function, *arguments]
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            os.chown(stdout.name, self.user.pw_uid, -1)
            os.chown(stderr.name, self.user.pw_uid, -1)
            process = subprocess.Popen(command, cwd=folder, env=self.environment(folder), stdin=subprocess.DEVNULL,
                                       stdout=stdout, stderr=stderr, start_new_session=True)
        try:
            process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
        path = folder / "report.json"
        report = json.loads(path.read_text() or "{}") if path.exists() else {}
        denials = report.get("denials", [])
        errors = (folder / "stderr").read_text(errors="replace").splitlines()
        output = (folder / "stdout").read_text(errors="replace")
        return Outcome(folder, process.wait(), output, report.get("backend", NATIVE),
                       [f"{each['operation']} {each['target']}".replace(f"{folder}/home", "~") for each in denials],
                       [line for line in errors if "sbx: " in line])
