"""CPython's own tests. One that passes natively must pass confined, unless docs/tools.md names the rule against it."""

import re
from fnmatch import fnmatchcase
from xml.etree import ElementTree

from comparison.verdict import Verdict
from comparison.world import HERE, Outcome, World

NAMES = ["test_" + name for name in """
    asyncio multiprocessing_fork os pathlib posix pty shutil signal socket subprocess tarfile tempfile
    """.split()]


def run(world: World, name: str, host: str) -> Outcome:
    return world.run("cpython.sh", host, "suite", name)


def passed(outcome: Outcome) -> set[str]:
    """A test that was skipped, or never reached, has not passed."""
    results = outcome.folder / "home/project/results.xml"
    cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    others = {case.attrib.get("name") for case in cases for part in case if part.tag in ("failure", "error", "skipped")}
    return {name for case in cases if (name := case.attrib.get("name")) and name not in others}


def is_refused_on_purpose(test: str) -> bool:
    page = (HERE.parents[1] / "docs/tools.md").read_text()
    rows = [line for line in page.partition("## Refused on purpose")[2].splitlines() if line.startswith("| `test_")]
    return any(fnmatchcase(test, f"test.{pattern}") for row in rows for pattern in re.findall("`(.*?)`", row.split("|")[1]))


def judge(world: World, name: str, host: str, native: Outcome, confined: Outcome) -> Verdict:
    expected = passed(native)
    if not expected:
        return Verdict("not compared", [f"nothing passes natively: see {native.folder}"])
    if not passed(confined):
        return Verdict("fails", [f"it did not finish: see {confined.folder}"])
    lost = expected - passed(confined)
    refused = set(filter(is_refused_on_purpose, lost))
    failed = lost - refused
    # Some depend on timing, so a few failures get one more run.
    repeated = failed & passed(world.run("cpython.sh", host, "suite", name, *failed)) if 0 < len(failed) < 100 else set()
    failed -= repeated
    counts = {"refused": refused, "failed": failed}
    cell = ", ".join([str(len(expected - refused - failed)), *(f"{len(s)} {word}" for word, s in counts.items() if s)])
    return Verdict(cell, [*sorted(failed), f"see {confined.folder}"] if failed else [],
                   [f"refused: {test}" for test in sorted(refused)] +
                   [f"passed only on a second run: {test}" for test in sorted(repeated)])
