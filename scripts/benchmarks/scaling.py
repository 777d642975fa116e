"""How cost grows with the workspace, the rules, the work and the number of writers."""

from benchmarks.bench import Bench, Command, make_tree
from benchmarks.footprint import Watched
from benchmarks.sandboxes import NATIVE, under_sbx
from benchmarks.work import unpack_and_delete

Pair = dict[str, dict[str, Command]]  # for the small case and then the large one: the command in each sandbox


def compare_pair(bench: Bench, title: str, pair: Pair, must: float, rounds: int, reset: str = "") -> None:
    small, large = pair
    commands = {f"{name}, {case}": command for case in pair for name, command in pair[case].items()}
    timings = bench.compare(title, commands, rounds, reset)
    for name in pair[small]:
        if name != NATIVE:
            ratio = timings[f"{name}, {large}"].against(timings[f"{name}, {small}"])
            bench.report.target(f"{title}: {large} against {small} ({name})", ratio, must)


def native_and_sbx(bench: Bench, text: str) -> dict[str, Command]:
    return {NATIVE: Command(["sh", "-ec", text])} | under_sbx(bench, [], "sh", "-ec", text)


def workspace_size(bench: Bench) -> None:
    """start-up in an empty workspace and in a huge one"""
    files, matches = bench.sized(100_000), bench.sized(1200)
    bench.shell("git init -q empty; git init -q large")
    make_tree(bench.workspace / "large", files - matches, 0)
    make_tree(bench.workspace / "large", matches, 0, ".env")
    bench.shell("sync -f .")
    compare_pair(bench, "Start-up", {
        case: under_sbx(bench, ["-C", folder, "--deny", f"{folder}/**/*.env"], "true")
        for case, folder in (("no files", "empty"), (f"{files:,} files with {matches:,} matches", "large"))}, 1.1, 300)


def rules(bench: Bench) -> None:
    """start-up time and memory with 100 and 1,000 rules"""
    flags = {}
    for count in (100, 1000):
        lines = ['extends = "workspace-write"', "[filesystem]"]
        for index in range(count):
            folder = (bench.workspace, bench.top / f"outside{count}")[index % 2] / f"folder{index}"
            folder.mkdir(parents=True, exist_ok=True)
            lines.append(f'"{folder}" = "{("read", "write", "none")[index % 3]}"')
        (profile := bench.top / f"rules{count}.toml").write_text("\n".join(lines))
        flags[f"{count:,} rules"] = ["-p", str(profile)]
    compare_pair(bench, "Start-up", {case: under_sbx(bench, flags[case], "true") for case in flags}, 10, 100)

    peaks = []
    for case in flags:
        with Watched(bench, flags[case], "pause()") as run:
            peaks.append(run.look().peak)
    bench.report.target("Peak memory: 1,000 rules against 100", peaks[1] / peaks[0], 10)


def more_work(bench: Bench) -> None:
    """ten times the files"""
    small = bench.sized(2000)
    compare_pair(bench, "Unpack and delete", {
        f"{files:,} files": native_and_sbx(bench, unpack_and_delete(bench, files)) for files in (small, 10 * small)},
        10, 7, reset="sync -f .")


def writers(bench: Bench) -> None:
    """the same work done by one writer and by sixteen at once"""
    job = unpack_and_delete(bench, bench.sized(600))
    bench.shell("for n in $(seq 16); do mkdir $n; ln ./*.tar $n; done")
    compare_pair(bench, "Sixteen archives", {
        case: native_and_sbx(bench, f"seq 16 | xargs -P {count} -I @ sh -c 'cd @ && {job}'")
        for case, count in (("one writer", 1), ("sixteen at once", 16))}, 1, 9, reset="sync -f .")


MEASURES = {"workspace-size": workspace_size, "rules": rules, "more-work": more_work, "writers": writers}
