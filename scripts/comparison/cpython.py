"""CPython's own tests. One that passes natively must pass confined, unless docs/tool-tests.md gives the reason."""

import fnmatch
import re
from xml.etree import ElementTree

from comparison.verdict import Verdict
from comparison.world import HERE, Outcome, World

NAMES = ["test_" + name for name in """
    asyncio multiprocessing_fork os pathlib posix pty shutil signal socket subprocess tarfile tempfile
    """.split()]


def run(world: World, name: str, host: str, *only: str) -> Outcome:
    return world.run("cpython.sh", host, "suite", name, *only)


def passed(outcome: Outcome) -> set[str]:
    """A test that was skipped, or never reached, has not passed."""
    results = outcome.folder / "home/project/results.xml"
    cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    others = {case.attrib.get("name") for case in cases for part in case if part.tag in ("failure", "error", "skipped")}
    return {name for case in cases if (name := case.attrib.get("name")) and name not in others}


def has_finished(outcome: Outcome) -> bool:
    return bool(passed(outcome) and re.search(r"^Ran \d+ tests? in", outcome.output, re.MULTILINE))


def excused(world: World, backend: str) -> list[str]:
    """The patterns in the page's table of refusals, whose first columns are the tests and where it applies."""
    places = (backend, "root") if world.user.pw_uid == 0 else (backend,)
    page = (HERE.parents[1] / "docs/tool-tests.md").read_text()
    rows = [line.split("|")[1:3] for line in page.splitlines() if line.startswith("| `test_")]
    return [f"test.{pattern}" for tests, where in rows if where.strip().lower() in places
            for pattern in re.findall("`(.*?)`", tests)]


def judge(world: World, name: str, host: str, native: Outcome, confined: Outcome) -> Verdict:
    if not has_finished(native):
        return Verdict("not compared", [f"it did not finish natively: see {native.folder}"])
    if not has_finished(confined):
        return Verdict("fails", [f"it did not finish: see {confined.folder}"])
    expected = passed(native)
    lost = expected - passed(confined)
    refused = {test for pattern in excused(world, confined.backend) for test in fnmatch.filter(lost, pattern)}
    failed = lost - refused
    # Some depend on timing, so a few failures get one more run.
    repeated = failed & passed(run(world, name, host, *failed)) if 0 < len(failed) < 100 else set()
    failed -= repeated
    counts = {"refused": refused, "failed": failed}
    cell = ", ".join([str(len(expected - refused - failed)), *(f"{len(s)} {word}" for word, s in counts.items() if s)])
    return Verdict(cell, [*sorted(failed), f"see {confined.folder}"] if failed else [],
                   [f"refused: {test}" for test in sorted(refused)] +
                   [f"passed only on a second run: {test}" for test in sorted(repeated)])
