"""The memory and descriptors of sbx's own processes, at rest and after long use."""

import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import PYTHON, Bench, Failed
from benchmarks.sandboxes import LANDLOCK, NAMESPACE, under_sbx

# The workload stops at pause() until it has been looked at.
PRELUDE = """
import contextlib, os, socket, sys
def pause():
    os.mkdir("paused")
    os.read(0, 1)
server = socket.create_server(("127.0.0.1", 0))
def calls(index):
    os.mkdir(f"d{index}")
    os.close(os.open(f"d{index}/a", os.O_WRONLY | os.O_CREAT))
    os.rename(f"d{index}/a", f"d{index}/b")
    os.unlink(f"d{index}/b")
    os.rmdir(f"d{index}")
def denial(index):
    with contextlib.suppress(OSError):
        os.mkdir(f".git/d{index}")
        sys.exit("not denied")
def connection(index):
    with socket.create_connection(server.getsockname()) as client, server.accept()[0]:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, bytes([1] + 7 * [0]))  # leaves no port in TIME_WAIT
"""
LONG_USE = [("supervised calls", "calls", 1_000_000, 5), ("denials", "denial", 100_000, 1),
            ("connections", "connection", 100_000, 1)]
ALLOCATOR_SLACK = 0.25  # MiB


@dataclass
class Footprint:
    resident: float = 0  # MiB, with shared pages counted once for each process
    peak: float = 0
    descriptors: int = 0


def own_processes(pid: int) -> Iterator[Path]:
    folder = Path(f"/proc/{pid}")
    if (folder / "comm").read_text().startswith("sbx"):
        yield folder
        for listing in folder.glob("task/*/children"):
            for child in listing.read_text().split():
                yield from own_processes(int(child))


class Watched:
    """Python code that runs confined, and lets us look at sbx each time that it pauses."""

    def __init__(self, bench: Bench, flags: list[str], code: str, path: str = LANDLOCK) -> None:
        commands = under_sbx(bench, flags, *PYTHON, PRELUDE + code)
        self._paused = bench.workspace / "paused"
        self._process = subprocess.Popen((commands.get(path) or commands.popitem()[1]).argv, cwd=bench.workspace,
                                         env=bench.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0)

    def __enter__(self) -> "Watched":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            self._process.kill()
        self._process.communicate()

    def look(self) -> Footprint:
        while not self._paused.exists():
            if self._process.poll() is not None:
                raise Failed(f"the workload ended with status {self._process.returncode}")
            time.sleep(0.02)
        time.sleep(0.1)  # for the answer to the workload's last call
        total = Footprint()
        for process in own_processes(self._process.pid):
            status = dict(line.split()[:2] for line in (process / "status").read_text().splitlines()
                          if line.startswith(("Vm", "FDSize")))
            total.resident += int(status["VmRSS:"]) / 1024
            total.peak += int(status["VmHWM:"]) / 1024
            # Only root can list the descriptors of sbx. Others see the size of their table.
            total.descriptors += len(os.listdir(process / "fd")) if os.geteuid() == 0 else int(status["FDSize:"])
        self._paused.rmdir()
        assert self._process.stdin
        self._process.stdin.write(b"\n")
        return total


def memory(bench: Bench) -> None:
    """resident memory of sbx's processes together"""
    for path in under_sbx(bench, [], "true"):
        with Watched(bench, [], "calls(0); pause()", path) as run:
            resident = run.look().resident
        bench.report.target(f"Resident memory ({path})", resident, 10, unit=" MiB")
        bench.report.rows.setdefault("Memory of sbx's processes at rest", {})[path] = f"{resident:.1f} MiB"


def growth(bench: Bench) -> None:
    """memory and descriptors over a million calls, 100,000 denials and 100,000 connections"""
    for what, function, total, each in LONG_USE:
        steps = bench.sized(total) // each
        code = (f"for index in range({steps // 10}): {function}(-index)\npause()\n"
                f"for index in range({steps}): {function}(index)\npause()")
        with Watched(bench, [], code) as run:
            warm, after = run.look(), run.look()
        title = f"growth over {steps * each:,} {what}"
        bench.report.target(f"Memory {title}", after.resident - warm.resident, ALLOCATOR_SLACK, unit=" MiB")
        bench.report.target(f"Descriptor {title}", after.descriptors - warm.descriptors, 0, unit="")


def capped_output(bench: Bench) -> None:
    """peak memory while 10 GiB of output is cut to 1 MiB"""
    size = bench.sized(10 * 1024)
    code = f"block = (b'x' * 63 + b'\\n') * 16384\nfor _ in range({size}): sys.stdout.buffer.write(block)\npause()"
    with Watched(bench, ["--max-output", "1MiB"], code, NAMESPACE) as run:
        bench.report.target(f"Peak memory with {size:,} MiB of capped output", run.look().peak, 16, unit=" MiB")


MEASURES = {"memory": memory, "growth": growth, "capped-output": capped_output}
