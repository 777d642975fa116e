"""What the shell hook costs."""

from benchmarks.bench import Bench, Command
from benchmarks.report import Timing
from benchmarks.sandboxes import BUBBLEWRAP, LANDLOCK, NAMESPACE, NATIVE, available, under_each

HOOKS = {LANDLOCK: ("hook, Landlock", "landlock"), NAMESPACE: ("hook, namespaces", "namespace")}


def hooked(bench: Bench, text: str) -> dict[str, Command]:
    commands = {}
    for path, (name, backend) in HOOKS.items():
        if path in available(bench):
            file = bench.top / f"hook-{backend}.sh"
            file.write_text(f'eval "$(sbx-shell init --backend {backend})"\n')
            env = {"BASH_ENV": str(file)}
            bench.time(Command(["bash", "-c", "sbx status"], env))  # proves that the hook takes hold
            commands[name] = Command(["bash", "-c", text], env)
    return commands


def hook(bench: Bench) -> None:
    """time that the hook adds to a bash, against bubblewrap"""
    ours = hooked(bench, "true")
    others = under_each(bench, "bash", "-c", "true", only=(NATIVE, BUBBLEWRAP))
    timings = bench.compare("Running `bash -c true`", others | ours, rounds=150)
    bench.report.show_times("`bash -c true`, with sbx as a hook",
                            timings | {path: timings[name] for path, (name, _) in HOOKS.items() if name in ours})
    added = {name: timing.median - timings[NATIVE].median for name, timing in timings.items()}
    if BUBBLEWRAP in added:
        for name in ours:
            bench.report.target(f"Time added to a bash ({name}), against bubblewrap", added[name] / added[BUBBLEWRAP],
                                1, 0.4)


def launch(bench: Bench) -> None:
    """time for each bash that an agent starts under sbx-shell launch"""
    shells = bench.sized(100)
    agent = ["xargs", "-a", "lines", "-n", "1", "bash", "-c"]
    (bench.workspace / "lines").write_text("true\n" * shells)
    commands = {NATIVE: Command(agent)}
    for path, (_, backend) in HOOKS.items():
        if path in available(bench):
            launcher = ["sbx-shell", "launch", "--backend", backend, "--"]
            bench.time(Command([*launcher, "env", "bash", "-c", "sbx status"]))  # proves that the launch takes hold
            commands[path] = Command([*launcher, *agent])
    timings = bench.compare(f"Running `bash -c true` {shells} times under a launch", commands, rounds=3)
    bench.report.show_times("`bash -c true`, under `sbx-shell launch`", {
        name: Timing([sample / shells for sample in timing.samples]) for name, timing in timings.items()})


def hooked_work(bench: Bench) -> None:
    """builtins, fork and exec in a hooked shell"""
    for title, count, body in (("A loop of builtins", 300_000, ":"), ("A loop of fork and exec", 1000, "/bin/true")):
        text = f"for ((i = 0; i < {bench.sized(count)}; i++)); do {body}; done"
        ours = hooked(bench, text)
        timings = bench.compare(title, {NATIVE: Command(["bash", "-c", text])} | ours, rounds=11)
        for name in ours:
            bench.report.target(f"{title} ({name})", timings[name].against(timings[NATIVE]), 1.15)


MEASURES = {"hook": hook, "launch": launch, "hooked-work": hooked_work}
