"""What the shell hook costs."""

from benchmarks.bench import Bench, Command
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
    timings = bench.compare("Running `bash -c true`", others | ours, rounds=300)
    added = {name: timing.median - timings[NATIVE].median for name, timing in timings.items()}
    if BUBBLEWRAP in added:
        for name in ours:
            bench.report.target(f"Time added to a bash ({name}), against bubblewrap", added[name] / added[BUBBLEWRAP],
                                0.8, 0.4)


def hooked_work(bench: Bench) -> None:
    """builtins, fork and exec in a hooked shell"""
    for title, count, body in (("A loop of builtins", 300_000, ":"), ("A loop of fork and exec", 1000, "/bin/true")):
        text = f"for ((i = 0; i < {bench.sized(count)}; i++)); do {body}; done"
        ours = hooked(bench, text)
        timings = bench.compare(title, {NATIVE: Command(["bash", "-c", text])} | ours, rounds=11)
        for name in ours:
            bench.report.target(f"{title} ({name})", timings[name].against(timings[NATIVE]), 1.15)


MEASURES = {"hook": hook, "hooked-work": hooked_work}
