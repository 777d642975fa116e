"""Whatever calls a command makes, an undo takes them back. The seeds are fixed, so each run makes the same calls."""

import pytest
from harness import python
from steps import history, tree

CHANGES = """
    import random
    def write(path, flags):
        file = os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o666)
        os.write(file, b"new")
        os.close(file)
    def exchange(one, other):
        syscall({"x86_64": 316, "aarch64": 276}[os.uname().machine], -100, one.encode(), -100, other.encode(), 2)
    calls = [lambda one, _: write(one, os.O_TRUNC), lambda one, _: write(one, os.O_APPEND),
             lambda one, _: write(one, os.O_EXCL), lambda one, _: os.truncate(one, 1), lambda one, _: os.utime(one),
             lambda one, _: os.chmod(one, 0o700), lambda one, _: os.symlink("b", one), lambda one, _: os.mkdir(one),
             *[lambda one, _: os.unlink(one), lambda one, _: os.rmdir(one)] * 2, *[os.rename] * 3, exchange]
    if args[1] == "1":  # across steps, hard links have the limits that docs/undo.md gives
        calls.append(os.link)
    choose = random.Random(args[0]).choice
    for folder in sorted(os.listdir("many")):
        names = [f"many/{folder}/{name}" for name in ("a", "b", "c", "d", "d/a", "e", "e/a", "f", "f/g")]
        for _ in range(60 // int(args[1])):
            error_of(choose(calls), choose(names), choose(names))
"""


@pytest.mark.once
@pytest.mark.parametrize("steps", [1, 3])
def test_random_calls_are_undone_and_redone(box, steps):
    for number in range(200):
        folder = box.workspace / "many" / str(number)
        (folder / "f/g").mkdir(parents=True)
        (folder / "d").mkdir()
        for name in ("a", "b", "d/a"):
            (folder / name).write_text(f"{number}{name}")
    before = tree(box.workspace)
    for seed in range(steps):
        box.run(*python(CHANGES, str(seed), str(steps))).expect()
    after = tree(box.workspace)
    assert after != before
    box.sbx("undo", "--since", "1").expect()
    assert tree(box.workspace) == before
    box.sbx("undo", history(box)[-1]["step"]).expect()
    assert tree(box.workspace) == after
