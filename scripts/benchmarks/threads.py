"""How far the supervisor's work can spread over cores, and how often a signal interrupts a call that waits for it."""

import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.bench import ROOT, Bench, Command, make_tree
from benchmarks.report import print_table
from benchmarks.sandboxes import NATIVE, SUPERVISED, available

WRITERS, CORES = 4, 16

# Perl sets no SA_RESTART. Each child writes a few files and ends, and the parent counts its own interrupted calls.
REAPER = r"""
use POSIX ":sys_wait_h";
my ($calls, $interrupted, $running) = (shift, 0, 0);
$SIG{CHLD} = sub { local $!; $running-- while waitpid(-1, WNOHANG) > 0 };
for my $call (1 .. $calls) {
  if ($call % 15 == 0 && $running < 4) {
    $running++;
    unless (fork) {
      for (1 .. 5) { open my $file, ">", "child$$"; unlink "child$$" }
      POSIX::_exit(0);
    }
  }
  (open my $file, ">", "parent") or $!{EINTR} ? $interrupted++ : die $!;
}
1 while wait > 0;
open my $result, ">", "interrupted" or die $!;
print $result $interrupted;
"""


def interruptions(bench: Bench) -> None:
    """EINTR from supervised calls, in a Perl program that reaps its children"""
    calls = bench.sized(15_000)
    rows = []
    for name, prefix in available(bench).items():
        if name in (NATIVE, *SUPERVISED):
            counts = []
            for _ in range(5):
                bench.time(Command([*prefix, "perl", "-e", REAPER, str(calls)]))
                counts.append(int((bench.workspace / "interrupted").read_text()))
            rows.append([name, str(statistics.median(counts)), f"{min(counts)} to {max(counts)}"])
    print_table(f"Calls that gave EINTR, of {calls:,} (5 rounds)", ["", "Median", "Range"], rows)


def install_timed_supervisor(bench: Bench) -> Path:
    """A copy of the sbx under test whose supervisor times its locks. See lock_times.cpp."""
    subprocess.run(["cmake", "--build", ROOT / "build", "--target", "timed-supervisor"], check=True, stdout=sys.stderr)
    prefix, copy = Path(bench.env["PATH"].partition(":")[0]).parent, bench.top / "timed"
    for part in ("bin", "lib/sbx"):
        shutil.copytree(prefix / part, copy / part, symlinks=True)
    shutil.copy(ROOT / "build/benchmarks/timed-supervisor", copy / "lib/sbx/sbx-supervisor")
    return copy / "bin/sbx"


def serial_share(bench: Bench) -> None:
    """the share of the supervisor's work that only one thread can do at a time"""
    sbx = install_timed_supervisor(bench)
    make_tree(bench.workspace / "tree", bench.sized(2500), 500)
    bench.shell("tar cf tree.tar tree")
    unpack = "mkdir -p {0} && tar xf tree.tar --no-same-owner -C {0}".format
    jobs = {
        "Unpack": unpack("@"),
        "Delete, and keep for undo": "rm -r @",
        "Unpack and delete": unpack("@") + " && rm -r @",
        "Unpack where undo does not look": unpack("node_modules/@"),
        "Hard-link from there, as pnpm and uv do": "cp -rl node_modules/@ node_modules/linked@",
    }
    rows = []
    for title, job in jobs.items():
        text = f"seq {WRITERS} | xargs -P {WRITERS} -I @ sh -c '{job}'; mkdir lock-times"
        bench.time(Command([str(sbx), "run", "--", "sh", "-ec", text]))
        serial, whole = map(int, os.readlink(bench.workspace / "lock-times").split())
        (bench.workspace / "lock-times").unlink()
        share = serial / whole
        rows.append([title, f"{whole / 1e6:.0f}", f"{share:.0%}", f"{1 / (share + (1 - share) / CORES):.1f}×"])
    print_table(f"The supervisor's CPU time under {WRITERS} writers, leaving out the file system's own locks",
                ["", "In all, ms", "Under a lock", f"Gain from {CORES} cores, by Amdahl's law"], rows)


MEASURES = {"interruptions": interruptions, "serial-share": serial_share}
