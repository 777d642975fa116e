"""A small real job for each tool. A job is a file in jobs/ with the functions `version` and `job`."""

import re

from comparison.verdict import Verdict
from comparison.world import HERE, NATIVE, Outcome, World

NAMES = sorted(path.stem for path in (HERE / "jobs").glob("*.sh"))


def run(world: World, name: str, host: str) -> Outcome:
    return world.run(f"jobs/{name}.sh", host, "job")


def version(world: World, name: str) -> str:
    """The first number on each line that the job's `version` prints."""
    lines = world.run(f"jobs/{name}.sh", NATIVE, "version").output.splitlines()
    return ", ".join(found[0] for line in lines if (found := re.search(r"\d+(\.\d+)+[a-z]?", line)))


def litter(native: Outcome, confined: Outcome) -> list[str]:
    """What only the confined run left at the top of the workspace, and what sbx left of its own there or in /tmp."""
    workspace = "home/project"
    usual = {path.name for path in (native.folder / workspace).iterdir()}
    found = {path for path in (confined.folder / workspace).iterdir() if path.name not in usual}
    for top in (workspace, "tmp"):
        found |= {path for path in (confined.folder / top).rglob("*") if re.match(r"\.?sbx\b", path.name)}
    return sorted(str(path) for path in found)


def judge(native: Outcome, confined: Outcome) -> Verdict:
    if native.status != 0 or not native.output:
        return Verdict("not compared", [f"it fails natively: see {native.folder}"])
    if confined.status != 0:
        return Verdict("fails", [f"status {confined.status}: see {confined.folder}", *confined.remarks])
    if confined.output != native.output:
        return Verdict("differs", [f"compare stdout in {native.folder} and {confined.folder}"])
    if confined.remarks:
        return Verdict("noisy", confined.remarks)
    if left := litter(native, confined):
        return Verdict("litters", [f"it left {path}" for path in left])
    return Verdict("same", notes=[f"got by without: {denial}" for denial in confined.denials])
