"""What the git broker costs. The ssh command runs the server on this machine, so no encryption hides the cost."""

import contextlib
import os
import subprocess
import time

from benchmarks.bench import Bench, Command, Failed
from benchmarks.footprint import own_processes
from benchmarks.sandboxes import NATIVE, under_sbx

FLAGS = ["-p", "dev", "--git-push", "agent/*"]


def broker_peak(bench: Bench, command: Command) -> float:
    """The most memory, in MiB, that one of the broker's own processes has had while the command ran."""
    peak = 0
    with subprocess.Popen(command.argv, cwd=bench.workspace, env=bench.env | command.env) as run:
        while run.poll() is None:
            with contextlib.suppress(OSError):  # a process has ended meanwhile
                for process in own_processes(run.pid):
                    fields = dict(line.partition(":")[::2] for line in (process / "status").read_text().splitlines())
                    if fields["Name"].strip() == "sbx-git-broker":
                        peak = max(peak, int(fields.get("VmHWM", "0").split()[0]))
            time.sleep(0.01)
    if run.returncode or not peak:
        raise Failed("the transfer did not go through the git broker")
    return peak / 1024


def compare(bench: Bench, title: str, argv: list[str], reset: str) -> None:
    ssh = {"GIT_SSH_COMMAND": str(bench.top / "ssh")}
    ours = {name: Command(command.argv, ssh) for name, command in under_sbx(bench, FLAGS, *argv).items()}
    timings = bench.compare(title, {NATIVE: Command(argv, ssh)} | ours, rounds=5, reset=reset)
    for name in ours:
        bench.report.target(f"{title} ({name})", timings[name].against(timings[NATIVE]), 1.2)
    bench.shell(reset)
    bench.report.target(f"{title}: peak memory of the broker", broker_peak(bench, ours.popitem()[1]), 16, unit=" MiB")


def transfers(bench: Bench) -> None:
    """a push and a clone of 1 GiB through the git broker, against direct ones"""
    size, served = bench.sized(1024), bench.top / "served.git"
    (bench.top / "ssh").write_text('#!/bin/sh\nfor last; do :; done; exec sh -c "$last"\n')
    (bench.top / "ssh").chmod(0o755)
    for index in range(size):
        (bench.workspace / f"file{index}").write_bytes(os.urandom(1 << 20))
    # One pack, which git sends as it is. So the time is that of the transfer, and not of a search for deltas.
    bench.shell(f"""git config core.compression 0; git add .; git commit -qm all; git repack -adq --window=0; rm file*
                    git remote add origin server.test:{served}""")
    try:
        compare(bench, f"Push {size:,} MiB", ["git", "push", "-q", "origin", "HEAD:refs/heads/agent/a"],
                f"rm -rf {served}; git init --bare -b agent/a {served}; git -C {served} config receive.unpackLimit 1")
        compare(bench, f"Clone {size:,} MiB", ["git", "clone", "-q", "--no-checkout", f"server.test:{served}", "copy"],
                "rm -rf copy")
    finally:
        bench.shell(f"rm -rf {served}")


MEASURES = {"git-broker": transfers}
