"""Random sequences of file calls (helpers/file_calls) behave under the supervisor as they do natively."""

import re
from collections import Counter

import pytest

from harness import PATIENCE, snapshot

pytestmark = pytest.mark.core


def seeds(box):
    """The first seed and the count. Each older ABI gets a few seeds of its own."""
    return (10_000 * box.host.abi_limit, 100) if box.host.abi_limit else (0, 2000)


def first_difference(native, confined):
    """The native sequence up to the first line that differs, or None."""
    native, confined = native.splitlines(), confined.splitlines()
    for index, (expected, got) in enumerate(zip(native, confined)):
        if expected.startswith("seed "):
            start = index
        if expected != got:
            return "\n".join([*native[start:index], f"native:   {expected}", f"confined: {got}"])
    return None


def compare(box, flags=()):
    arena = box.workspace / "arena"
    arena.mkdir()
    command = ["file-calls", arena, *seeds(box)]
    native = box.call(*command, timeout=5 * PATIENCE).expect(0).stdout
    confined = box.run(*command, flags=flags, timeout=5 * PATIENCE).expect(0).stdout
    if difference := first_difference(native, confined):
        pytest.fail(difference, pytrace=False)
    assert len(native) == len(confined)
    return native


def test_results_errors_and_trees_are_equal_in_an_allowed_tree(box):
    results = Counter(re.findall(r"\) = (E[A-Z]+|\d)", compare(box)))
    assert results["0"] > results.total() / 8, "too few calls succeed for the comparison to mean much"
    assert {"ENOENT", "EEXIST", "ENOTDIR", "EISDIR", "ELOOP", "EINVAL", "EACCES", "EBADF"} <= set(results)


def test_they_are_equal_when_the_supervisor_performs_every_open(box):
    compare(box, flags=["--deny", "**/*.secret"])


@pytest.mark.parametrize("protected, flags", [(".git", []), ("a/kept", ["--protect", "a/kept"])], ids=["git", "nested"])
def test_a_protected_subtree_never_changes(box, protected, flags):
    box.prepare(f"mkdir -p {protected}/a; echo b > {protected}/b; echo b > {protected}/a/b; ln -s b {protected}/d")
    tree = box.workspace / protected
    before = snapshot(tree)
    first, count = seeds(box)
    command = ["file-calls", box.workspace, first]

    box.run(*command, count // 2, *[tree.name] * 3, flags=flags, timeout=5 * PATIENCE).expect(0)
    assert snapshot(tree) == before

    box.call(*command, 1).expect(0)
    assert snapshot(tree) != before
