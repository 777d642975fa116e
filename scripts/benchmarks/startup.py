"""The time that a sandbox adds to a command that does nothing."""

from benchmarks.bench import Bench, Command
from benchmarks.sandboxes import (BUBBLEWRAP, CODEX, FLOOR, LANDLOCK, NAMESPACE, NATIVE, RUNTIME, SUPERVISED,
                                  under_each, under_sbx)

TARGETS = [(LANDLOCK, BUBBLEWRAP, 0.7, 0.4), (NAMESPACE, BUBBLEWRAP, 1, 0.4)]


def startup(bench: Bench) -> None:
    """time added to `true`, against the other sandboxes"""
    commands = under_each(bench, "true")
    timings = bench.compare("Running `true`", commands, rounds=150, fewer={CODEX: 20, RUNTIME: 10})
    bench.report.show_times("`true`", timings)
    added = {name: timing.median - timings[NATIVE].median for name, timing in timings.items() if name != NATIVE}
    for ours, theirs, must, aim in TARGETS:
        if ours in added and theirs in added:
            floor = added[FLOOR] / added[theirs] if FLOOR in added and ours == LANDLOCK else None
            bench.report.target(f"Time added to `true` ({ours}), against {theirs}", added[ours] / added[theirs], must,
                                aim, floor=floor)
    for name, value in added.items():
        if name in (*SUPERVISED, BUBBLEWRAP, CODEX, RUNTIME):
            bench.report.plot("Time added to each command", " ms", name, value)


def log(bench: Bench) -> None:
    """the log's share of start-up"""
    name, logged = next(iter(under_sbx(bench, [], "true").items()))
    # The log has no switch, but a run goes on without one that it cannot open.
    states = {"no log": bench.top / "state-a", "log": bench.top / "state-b"}
    (states["no log"] / "sbx/log.jsonl").mkdir(parents=True, exist_ok=True)
    timings = bench.compare(f"Running `true` ({name})", {
        label: Command(logged.argv, {"XDG_STATE_HOME": str(state)}) for label, state in states.items()}, rounds=1000)
    ratio = timings["log"].against(timings["no log"])
    bench.report.target("Start-up with the log, against without", ratio, 1.05)


MEASURES = {"startup": startup, "log": log}
