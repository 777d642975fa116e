"""A machine of its own for the agents: no way out, a mock provider, and sbx installed."""

import ctypes
import os
import shutil
import subprocess
from pathlib import Path

from agent_trials.agents import AGENTS
from agent_trials.provider import ADDRESS, Provider


def enter_namespaces() -> None:
    new_mounts, new_network = 0x20000, 0x40000000
    if ctypes.CDLL(None, use_errno=True).unshare(new_mounts | new_network) != 0:
        raise SystemExit(f"agents: cannot make a network namespace ({os.strerror(ctypes.get_errno())}); run as root")
    subprocess.run(["sh", "-ec", f"mount --make-rprivate /; ip link set lo up; ip address add {ADDRESS}/32 dev lo"],
                   check=True)


class World:
    """Call enter_namespaces first."""

    def __init__(self, top: Path, build: Path, host: str) -> None:
        self.top, self.prefix = top, top / "prefix"
        self.as_host = [] if host == "plain" else [str(self.prefix / "as-host"), host]
        self.transcript: list[str] = []
        top.chmod(0o755)
        for part in ("bin", "lib"):
            shutil.copytree(build / part, self.prefix / part, symlinks=True)
        shutil.copy(build / "tests/bin/as-host", self.prefix)
        self.mcp_server = ["/usr/bin/python3", "-I", shutil.copy(Path(__file__).with_name("mcp_server.py"), top)]

        hosts = sorted({host for agent in AGENTS.values() for host in agent.hosts})
        (top / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {' '.join(hosts)}\n")
        (top / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        for name in ("hosts", "resolv.conf"):
            subprocess.run(["mount", "--bind", top / name, f"/etc/{name}"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run"], check=True)  # agents look for a session bus there
        self.provider = Provider(top, hosts)
