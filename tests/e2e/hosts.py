"""What this machine offers, probed without sbx, and the poorer hosts that can be imitated on it."""

import ctypes
import functools
import subprocess
from dataclasses import dataclass

import pytest

# For each kind of host: whether it leaves Landlock, and whether it leaves working namespaces. See helpers/as_host.cpp.
KINDS = {
    "plain": (True, True),
    "no-userns": (True, False),
    "half-userns": (True, False),  # a namespace can be made, but nothing mounted in it
    "container": (True, False),  # Docker's refusals
    "old-seccomp": (True, False),  # as before Linux 5.19: a signal restarts a supervised call
    "listener-taken": (True, False),  # no supervisor can be installed
    "no-landlock": (False, True),
    "bare": (False, False),
}


@functools.cache
def landlock_abi():
    create_ruleset, ask_for_version = 444, 1
    return max(0, ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_size_t(0), ask_for_version))


needs_landlock = pytest.mark.skipif(not landlock_abi(), reason="needs Landlock")


@functools.cache
def has_namespaces():
    return subprocess.run(["unshare", "-Urmpinf", "--mount-proc", "true"], capture_output=True).returncode == 0


@dataclass(frozen=True)
class Host:
    kind: str = "plain"
    abi_limit: int | None = None

    @property
    def abi(self):
        return (self.abi_limit or landlock_abi()) if KINDS[self.kind][0] else 0

    @property
    def backend(self):
        """The backend that sbx should choose here."""
        if KINDS[self.kind][1] and has_namespaces():
            return "namespace"
        return "landlock" if self.abi else "none"


def host_for_each_backend():
    hosts = {"landlock": Host("no-userns"), "namespace": Host("plain")}
    return {backend: host for backend, host in hosts.items() if host.backend == backend}


def hosts_with_older_abis():
    """The oldest ABI of each set at which sbx takes the same branches.

    It asks for four things: moves between folders (2), truncation (3), scopes (6) and Unix sockets by path (9). So ABI
    3 to 5 act on signals and sockets as 2 does, and on truncation as 6 does. The rights on TCP (4) and UDP (10) only
    stand behind checks that are made at every ABI. From 9 on, sbx acts as on the newest kernel.
    """
    return {f"abi{abi}": Host("no-userns", abi) for abi in (1, 2, 6) if abi < landlock_abi()}
