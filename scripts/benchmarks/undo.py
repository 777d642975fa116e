"""What the journal costs, against the same run with --no-undo."""

from benchmarks.bench import PYTHON, Bench, Command, make_tree
from benchmarks.sandboxes import under_sbx
from benchmarks.work import NPM_INSTALL, make_packages, unpack_and_delete

FORGET = "rm -rf ~/.local/state/sbx/journal"
# One sandbox makes all the steps, as a hooked shell would.
MANY_STEPS = """import ctypes, sys
for number in range(int(sys.argv[1])):
    open("file", "w").write(str(number))
    ctypes.CDLL(None).prctl(0x53425821, ctypes.c_ulong(4), b"echo %d > file" % number, 0, 0)"""


def against_no_undo(bench: Bench, title: str, argv: list[str], must: float, rounds: int, reset: str = "") -> None:
    without = under_sbx(bench, ["--no-undo"], *argv)
    for name, command in under_sbx(bench, [], *argv).items():
        timings = bench.compare(f"{title} ({name})", {"--no-undo": without[name], "undo": command}, rounds, reset)
        bench.report.target(f"{title}, against --no-undo ({name})", timings["undo"].against(timings["--no-undo"]), must)


def keeping(bench: Bench) -> None:
    """the cost of keeping changes: none, new files, npm install, and deleting files that were there"""
    against_no_undo(bench, "Changing nothing", ["true"], 1.02, 400)
    text = unpack_and_delete(bench, bench.sized(10_000))
    against_no_undo(bench, "Unpack and delete", ["sh", "-c", text], 1.1, 5, "sync -f .")
    make_packages(bench)
    against_no_undo(bench, "npm install", NPM_INSTALL.split(), 1.1, 5, "rm -rf node_modules; sync -f .")
    files = bench.sized(20_000)
    make_tree(bench.workspace / "original", files, 4000)
    against_no_undo(bench, f"Deleting {files:,} files", ["rm", "-r", "tree"], 1.5, 5,
                    f"{FORGET}; cp -a original tree; sync -f .")


def restoring(bench: Bench) -> None:
    """sbx undo of 20,000 deleted files against copying them, and sbx history with 10,000 steps"""
    files, steps = bench.sized(20_000), bench.sized(10_000)
    make_tree(bench.workspace / "original", files, 4000)
    commands = {"cp -a": Command(["cp", "-a", "original", "tree"]), "sbx undo": Command(["sbx", "undo"])}
    timings = bench.compare(f"Bringing {files:,} files back", commands, 5,
                            f"{FORGET}; test -e tree || cp -a original tree; sbx run -- rm -r tree; sync -f .")
    bench.report.target(f"sbx undo of {files:,} files, against cp -a", timings["sbx undo"].against(timings["cp -a"]), 1)

    bench.shell(FORGET)
    bench.time(Command(["sbx", "run", "--", *PYTHON, MANY_STEPS, str(steps)]))
    title = f"sbx history with {steps:,} steps"
    timings = bench.compare(title, {"sbx history": Command(["sbx", "history"])}, 10)
    bench.report.target(title, timings["sbx history"].median, 200, 100, unit=" ms")
    bench.shell(FORGET)


MEASURES = {"keeping": keeping, "restoring": restoring}
