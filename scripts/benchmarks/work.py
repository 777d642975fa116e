"""Real work, against the same work done natively. The times include the sandbox's start-up."""

import json
import os
from dataclasses import dataclass

from benchmarks.bench import Bench, Command, Extent, make_tree
from benchmarks.sandboxes import (FLOOR, FLOOR_PROGRAM, NATIVE, SUPERVISED, UNSUPERVISED, UNSUPERVISED_FLOOR,
                                  available, for_work, under_each, under_sbx)

SEARCH = "grep -r 'no such words' tree; test $? = 1"
# The cache is in the workspace because the other sandboxes leave npm no other place to write.
NPM_INSTALL = "npm install --offline --no-audit --no-fund --no-update-notifier --no-package-lock --cache npm-cache"


@dataclass(frozen=True)
class Work:
    title: str
    text: str
    must: float | None = None
    aim: float | None = None
    reset: str = ""
    rounds: int = 5

    def measure(self, bench: Bench, commands: dict[str, Command] | None = None) -> None:
        commands = commands or under_each(bench, "sh", "-c", self.text, only=for_work(bench))
        timings = bench.compare(self.title, commands, self.rounds, self.reset)
        ratios = {name: timing.against(timings[NATIVE]) for name, timing in timings.items()}
        bench.report.show_ratios(self.title, timings)
        bench.report.plot("Time for work under sbx's slower path, against native", "×", self.title.replace("`", ""),
                          max(ratios.get(name, 0) for name in SUPERVISED))
        for name, ratio in ratios.items():
            if name in SUPERVISED and self.must is not None:
                bench.report.target(f"{self.title} ({name})", ratio, self.must, self.aim, floor=ratios.get(FLOOR))
            elif name == UNSUPERVISED:
                bench.report.target(f"{self.title} ({name})", ratio, 1.05, 1.0, floor=ratios.get(UNSUPERVISED_FLOOR))


def unpack_and_delete(bench: Bench, files: int) -> str:
    """Makes an archive, and returns the shell text that unpacks it and deletes the result."""
    name = f"tree{files}"
    make_tree(bench.workspace / name, files, 500)
    bench.shell(f"tar cf {name}.tar {name}; rm -r {name}")
    return f"tar xf {name}.tar --no-same-owner && rm -r {name}"


def unpack(bench: Bench) -> None:
    """unpacking and deleting thousands of small files"""
    files = bench.sized(10_000)
    text = unpack_and_delete(bench, files)
    Work(f"Unpack and delete {files:,} files", text, 2.8, 2.1, reset="sync -f .").measure(bench)


def four_writers(bench: Bench) -> None:
    """the same, shared among four processes at once"""
    job = unpack_and_delete(bench, bench.sized(2500))
    bench.shell("for n in 1 2 3 4; do mkdir $n; ln ./*.tar $n; done")
    text = f"seq 4 | xargs -P 4 -I @ sh -c 'cd @ && {job}'"
    Work("Four writers at once", text, 3.5, 2, reset="sync -f .").measure(bench)


def delete(bench: Bench) -> None:
    """deleting files that were there before, which sbx keeps for undo"""
    files = bench.sized(5000)
    make_tree(bench.workspace / "original", files, 4000)
    reset = "rm -rf ~/.local/state/sbx/journal; cp -a original tree; sync -f ."
    Work(f"Delete {files:,} existing files", "rm -r tree", reset=reset, rounds=3).measure(bench)


def make_packages(bench: Bench) -> int:
    """For NPM_INSTALL. Returns how many there are."""
    names = [f"package{index}" for index in range(bench.sized(100))]
    for name in names:
        make_tree(bench.workspace / "package", 40, 2000, ".js")
        (bench.workspace / "package/package.json").write_text(json.dumps({"name": name, "version": "1.0.0"}))
        bench.shell(f"tar czf {name}.tgz package")
    manifest = {"dependencies": {name: f"file:{name}.tgz" for name in names}}
    (bench.workspace / "package.json").write_text(json.dumps(manifest))
    return len(names)


def npm(bench: Bench) -> None:
    """npm install from local tarballs"""
    Work(f"npm install of {make_packages(bench)} packages", NPM_INSTALL, 1.5, 1.2,
         reset="rm -rf node_modules; sync -f .").measure(bench)


def checkout(bench: Bench) -> None:
    """git checkout of 20,000 files"""
    files = bench.sized(20_000)
    make_tree(bench.workspace / "origin", files, 4000)
    bench.shell("cd origin; git init -q; git add .; git commit -qm all; git repack -qad")
    # The workspace's own repository is read-only, so check out into a clone.
    text = "git clone -q --no-hardlinks --no-checkout origin copy && git -C copy checkout -q"
    Work(f"git checkout of {files:,} files", text, 1.5, 1.2, reset="rm -rf copy; sync -f .").measure(bench)


def grep(bench: Bench) -> None:
    """grep -r and ripgrep over a large tree, also with a `none` pattern in the workspace"""
    files = bench.sized(40_000)
    make_tree(bench.workspace / "tree", files, 4000)
    bench.shell("sync -f .")
    Work(f"`grep -r` over {files:,} files", SEARCH, 1.25, 1.05).measure(bench)
    Work(f"ripgrep over {files:,} files", SEARCH.replace("grep -r", "rg"), 1.7, 1.05).measure(bench)
    if bench.extent is Extent.BRIEF:
        return
    hiding = {NATIVE: Command(["sh", "-c", SEARCH])} | under_sbx(bench, ["--deny", "**/*.env"], "sh", "-c", SEARCH)
    if FLOOR in available(bench):
        hiding[FLOOR] = Command([str(FLOOR_PROGRAM), "reads", "sh", "-c", SEARCH])
    Work("`grep -r` with `--deny '**/*.env'`", SEARCH, 2.5, 1.8, rounds=3).measure(bench, hiding)


def compiling(bench: Bench) -> None:
    """compiling C++, with a job for each core"""
    cores = os.cpu_count() or 1
    units = [f"unit{index}" for index in range(cores)]
    for unit in units:
        (bench.workspace / f"{unit}.cpp").write_text(
            "#include <map>\n#include <string>\n"
            f"int {unit}(std::map<std::string, int>& counts, const char* word) {{ return ++counts[word]; }}\n")
    (bench.workspace / "main.cpp").write_text("int main() {}\n")
    # The compiler's temporary files stay in the workspace, because bubblewrap's /tmp is read-only.
    (bench.workspace / "Makefile").write_text(
        "export TMPDIR = $(CURDIR)\nCXXFLAGS = -O2\n"
        "program: main.o $(UNITS:=.o)\n\t$(CXX) -o $@ $^\n")
    # Only many short rounds can tell 5% from the drift.
    Work("Compile C++ on every core", f"make -j{cores} UNITS='{' '.join(units)}'", 1.05, 1.0,
         reset="rm -f program ./*.o", rounds=10).measure(bench)


MEASURES = {"unpack": unpack, "four-writers": four_writers, "delete": delete, "npm": npm, "checkout": checkout,
            "grep": grep, "compile": compiling}
