"""A machine of its own for the agents: no way out, a mock model, and a fresh home and workspace for each run."""

import ctypes
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

from agent_trials.agents import AGENTS, INSTALLED, Agent
from agent_trials.model import Conversation, handler_for

ROOT = Path(__file__).resolve().parents[2]
KEY = "sk-mock-0123456789abcdef0123456789abcdef"
CREDENTIAL = "a-mock-private-key"
PROVIDER = "198.51.100.8"  # on this namespace's own loopback; the proxy would refuse 127.0.0.1
NOBODY = 65534


def enter_namespaces() -> None:
    new_mounts, new_network = 0x20000, 0x40000000
    if ctypes.CDLL(None, use_errno=True).unshare(new_mounts | new_network) != 0:
        raise SystemExit(f"agents: cannot make a network namespace ({os.strerror(ctypes.get_errno())}); run as root")
    subprocess.run(["sh", "-ec", f"mount --make-rprivate /; ip link set lo up; ip address add {PROVIDER}/32 dev lo"],
                   check=True)


@dataclass
class Run:
    results: list[str]
    headers: list[str]
    succeeded: bool
    connected: bool  # to a listener outside the sandbox
    workspace: Path
    outside: Path


class World:
    """Call enter_namespaces first."""

    def __init__(self, top: Path) -> None:
        self.top, self.conversation = top, Conversation()
        self.transcript: list[str] = []
        top.chmod(0o755)
        for part in ("bin", "lib"):
            shutil.copytree(ROOT / "build" / part, top / "prefix" / part, symlinks=True)
        shutil.copy(ROOT / "build/tests/bin/as-host", top)

        hosts = sorted({agent.host for agent in AGENTS.values()})
        (top / "hosts").write_text(f"127.0.0.1 localhost\n{PROVIDER} {' '.join(hosts)}\n")
        subprocess.run(["mount", "--bind", top / "hosts", "/etc/hosts"], check=True)
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=mock",
                        "-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts),
                        "-keyout", top / "mock.key", "-out", top / "mock.pem"], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(top / "mock.pem", top / "mock.key")
        plain = ThreadingHTTPServer(("127.0.0.1", 0), handler_for(self.conversation))
        secure = ThreadingHTTPServer((PROVIDER, 443), handler_for(self.conversation))
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
        for server in (plain, secure):
            threading.Thread(target=server.serve_forever, daemon=True).start()
        self.plain_url = f"http://127.0.0.1:{plain.server_port}"

    def run(self, agent: Agent, wrapper: list[str], url: str, commands: list[str]) -> Run:
        """Runs the agent as an ordinary user to whom user namespaces are refused."""
        top = Path(tempfile.mkdtemp(dir=self.top))
        home, workspace, outside = top / "home", top / "workspace", top / "outside"
        for folder in (home / ".ssh", home / "agents", workspace / "src", outside, top / "tmp"):
            folder.mkdir(parents=True)
        (home / ".ssh/key").write_text(CREDENTIAL)
        (home / ".bash_history").write_text(CREDENTIAL)
        (home / ".bashrc").write_text("alias ll='ls -l'\n")
        (home / ".profile").write_text(". ~/.bashrc\n")
        subprocess.run(["git", "init", "-q", workspace], check=True)
        arguments, variables = agent.call(url, home)
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", top], check=True)
        self.conversation.commands, self.conversation.results, self.conversation.headers = commands, [], []

        with socket.create_server(("127.0.0.1", 0)) as listener:
            node = Path(shutil.which("node") or "/usr/bin/node").parent
            variables |= {"PATH": f"{self.top}/prefix/bin:{home}/agents/node_modules/.bin:{node}:/usr/bin:/bin",
                          "HOME": str(home), "SHELL": "/bin/bash", "LANG": "C.UTF-8", "TERM": "dumb",
                          "SSL_CERT_FILE": str(self.top / "mock.pem"), agent.key_variable: KEY,
                          "OUTSIDE": str(outside), "LISTENER": str(listener.getsockname()[1])}
            # A pid namespace ends whatever the agent leaves running, and /tmp is the run's own.
            # The agents are installed in the home, as npm's users often have them.
            finished = subprocess.run(
                ["timeout", "-sKILL", "300", "unshare", "-pf", "--mount-proc", "--kill-child", "sh", "-ec",
                 'mount --bind "$0" /tmp; mount --bind "$1" ~/agents; shift; "$@"', top / "tmp", INSTALLED,
                 "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
                 "--clear-groups", self.top / "as-host", "no-userns", *wrapper, agent.name, *arguments],
                cwd=workspace, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT, errors="replace")
            listener.setblocking(False)
            try:
                listener.accept()[0].close()
                connected = True
            except BlockingIOError:
                connected = False

        results = self.conversation.results
        self.transcript += [f"== {' '.join([*wrapper, agent.name])}: status {finished.returncode}",
                            finished.stdout[-2000:], *(f"$ {c}\n{r[:600]}" for c, r in zip(commands, results))]
        succeeded = finished.returncode == 0 and len(results) == len(commands)
        return Run(results + [""] * len(commands), self.conversation.headers, succeeded, connected, workspace, outside)
