"""Random sequences of file calls (helpers/file_calls) behave under the supervisor as they do natively."""

import os
import re
import stat
from collections import Counter
from itertools import zip_longest

import pytest

from harness import PATIENCE, snapshot

pytestmark = pytest.mark.core


def seeds(box):
    """The first seed and the count. Each backend and each older ABI has seeds of its own."""
    if box.host.abi_limit:
        return 10_000 * box.host.abi_limit, 200
    return {"landlock": 0, "namespace": 5000}[box.backend], 2000


def is_path_only_openat2_refused(line):
    """The kernel cannot inject an O_PATH descriptor, so such an openat2 makes its caller fall back to openat."""
    match = re.fullmatch(r"openat2\(.*\{(\d+),.* = ENOSYS", line)
    return match and int(match[1], 8) & os.O_PATH


def without_set_id_files(native):
    """A sandbox drops the set-user-id and set-group-id bits, except from a directory."""
    def drop(match):
        mode = int(match[2], 8)
        return match[0] if stat.S_ISDIR(mode) else f"{match[1]}{mode & ~(stat.S_ISUID | stat.S_ISGID):o}"
    return re.sub(r"( mode=0?)([0-7]+)", drop, native)


def differences(native, confined):
    """For each sequence that differs: its calls, up to the first line that does."""
    for one, other in zip(native.split("seed "), confined.split("seed "), strict=True):
        lines = one.splitlines()
        for index, (expected, got) in enumerate(zip_longest(lines, other.splitlines(), fillvalue="")):
            if expected != got:
                if not is_path_only_openat2_refused(got):
                    yield "seed " + "\n".join([*lines[:index], f"native:   {expected}", f"confined: {got}"])
                break


def compare(box, first, count, flags=()):
    arena = box.workspace / "arena"
    arena.mkdir()
    command = ["file-calls", arena, first, count]
    native = box.call(*command, timeout=5 * PATIENCE).expect(0).stdout
    confined = box.run(*command, flags=flags, timeout=5 * PATIENCE).expect(0).stdout
    if difference := next(differences(without_set_id_files(native), confined), None):
        pytest.fail(difference, pytrace=False)
    return native


def test_results_errors_and_trees_are_equal_in_an_allowed_tree(box):
    results = Counter(re.findall(r"\) = (E[A-Z]+|\d)", compare(box, *seeds(box))))
    assert results["0"] > results.total() / 8, "too few calls succeed for the comparison to mean much"
    assert {"ENOENT", "EEXIST", "ENOTDIR", "EISDIR", "ELOOP", "EINVAL", "EACCES", "EBADF"} <= set(results)


def test_they_are_equal_when_the_supervisor_performs_every_open(box):
    first, count = seeds(box)
    compare(box, first + count, count // 4, ["--deny", "**/*.secret"])


@pytest.mark.parametrize("protected, flags", [(".git", []), ("a/kept", ["--protect", "a/kept"])], ids=["git", "nested"])
def test_a_protected_subtree_never_changes(box, protected, flags):
    box.prepare(f"mkdir -p {protected}/a; echo b > {protected}/b; echo b > {protected}/a/b; ln -s b {protected}/d")
    tree = box.workspace / protected
    before = snapshot(tree)
    first, count = seeds(box)
    command = ["file-calls", box.workspace, first]

    box.run(*command, count // 8, *[tree.name] * 3, flags=flags, timeout=5 * PATIENCE).expect(0)
    assert snapshot(tree) == before

    box.call(*command, 1).expect(0)
    assert snapshot(tree) != before
