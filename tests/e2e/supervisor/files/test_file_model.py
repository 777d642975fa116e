"""Random trees and random policies: a confined command, `sbx why` and a small model must all agree."""

import json
import os
import random
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import snapshot

NAMES = ["a", "b", "c.env", ".env", "[x] ?", ".vscode"]
PATTERNS = ["*.env", "**/*.env", "**/b", "*/a"]
FLAGS = {"none": "--deny", "read": "--read", "write": "--write", "protect": "--protect"}

# Each attempt that succeeds is undone, so that the next one meets the same tree.
ATTEMPTS = """
    import json
    def read(path):
        os.listdir(path) if os.path.isdir(path) else open(path).close()
    def write(path):
        is_new = not os.path.exists(path)
        open(path, "a").close()
        if is_new and path not in args:  # a writable root stays, once it is made
            os.unlink(path)
    def chmod(path):
        os.chmod(path, 0o750)
    def rename(path):
        os.rename(path, path + "~")
        os.rename(path + "~", path)
    print(json.dumps([error_of(globals()[action], path) for action, path in json.load(sys.stdin)]))
"""


class Rule(NamedTuple):
    base: Path
    pattern: tuple
    effect: str
    layer: int


def fits(pattern, names):
    if pattern[:1] == ("**",):
        return any(fits(pattern[1:], names[skip:]) for skip in range(len(names) + 1))
    return not (pattern or names) or bool(pattern and names and fnmatchcase(names[0], pattern[0])
                                          and fits(pattern[1:], names[1:]))


class Model:
    def __init__(self, workspace, rules):
        self.rules = [Rule(Path("/"), (), "read", 0), Rule(workspace, (), "write", 0)]
        missing = [r for r in rules if r.effect == "write" and not r.base.exists()]
        self.rules += [r for r in rules if r not in missing]
        # A grant on a missing path counts only where the path could not be made without it.
        self.rules += [r for r in missing if self.access(r.base) != "write"]
        tops = {r.base for r in self.rules if r.base.is_dir() and self.is_root(r.base)} | {workspace}
        self.rules += [Rule(top / ".vscode", (), "protect", 0) for top in tops]

    def at(self, path):
        return [r for r in self.rules
                if path.is_relative_to(r.base) and fits(r.pattern, path.relative_to(r.base).parts)]

    def access(self, path):
        here = [(r.layer, ["read", "write", "none"].index(r.effect), r.effect)
                for r in self.at(path) if r.effect != "protect"]
        return max(here)[2] if here else self.access(path.parent)

    def is_root(self, path):
        return self.access(path) == "write" and any(r.effect == "write" for r in self.at(path))

    def may_change(self, path):
        protected = any(r.effect == "protect" for above in (path, *path.parents) for r in self.at(above))
        return self.access(path) == "write" and not protected

    def covers_beneath(self, directory):
        """Whether some rule would stop applying to its contents under another name."""
        return any(r.base.is_relative_to(directory) and (r.pattern or r.base != directory) for r in self.rules)

    def allows(self, action, path):
        if action == "read":
            return self.access(path.resolve()) != "none"
        if action != "rename":
            return self.may_change(path.resolve())
        is_directory = path.is_dir() and not path.is_symlink()
        return (self.may_change(path) and self.may_change(Path(f"{path}~")) and not self.is_root(path)
                and not (is_directory and self.covers_beneath(path)))


def grow(chance, directory, depth):
    """Returns the paths that it made, and those that it left absent."""
    made, absent = [], []
    for name in NAMES:
        path, roll = directory / name, chance.random()
        if roll < 0.35 and depth > 0:
            path.mkdir()
            inner = grow(chance, path, depth - 1)
            made, absent = [*made, path, *inner[0]], absent + inner[1]
        elif roll < 0.7:
            path.write_text("text")
            made.append(path)
        else:
            absent.append(path)
    return made, absent


def choose_policy(chance, box, made, absent):
    """Returns the rules that hold, and flags that ask for them, half in a profile."""
    (box.top / "alias").symlink_to(".")
    rules, table, protected, flags = [], {}, [], []
    favourites = chance.sample(made, min(3, len(made)))  # so that rules meet on one path, and lie in one another
    nearby = [path for path in made if any(path.is_relative_to(favourite) for favourite in favourites)]
    for _ in range(chance.randint(2, 12)):
        effect, layer = chance.choice(list(FLAGS)), chance.choice([1, 2])
        base, pattern = chance.choice(chance.choice([made, nearby, favourites, absent or made])), ""
        if effect in ("none", "protect") and base.is_dir() and chance.random() < 0.4:
            pattern = chance.choice(PATTERNS)
        key = str(chance.choice([base, box.top / "alias" / base.relative_to(box.top),
                                 Path(os.path.relpath(base, box.workspace))]) / pattern)
        if layer == 2:
            flags += [FLAGS[effect], key]
        elif effect == "protect":
            protected.append(key)
        elif table.setdefault(key, effect) != effect:
            continue
        if base.exists() or effect != "read":
            rules.append(Rule(base, Path(pattern).parts, effect, layer))
    lines = [f"{json.dumps(key)} = {json.dumps(effect)}" for key, effect in table.items()]
    profile = ['extends = "workspace-write"', "[filesystem]", *lines, "[protect]", f"paths = {json.dumps(protected)}"]
    return rules, box.profile("\n".join(profile)) + flags


@pytest.mark.parametrize("seed", range(int(os.environ.get("SBX_TEST_SEEDS", 20))))
def test_run_and_why_agree_with_the_model(box, seed):
    chance = random.Random(seed)
    made, absent = (inside + outside for inside, outside in zip(grow(chance, box.workspace, 3),
                                                                grow(chance, box.outside, 2)))
    rules, flags = choose_policy(chance, box, made, absent)
    model = Model(box.workspace, rules)
    links = [box.workspace / f"link{number}" for number in range(6)]
    for link in links:
        link.symlink_to(chance.choice(made))

    attempts = [(action, path) for path in made + links for action in ("read", "chmod", "rename")]
    attempts += [("write", path) for path in made + links + absent if not path.is_dir()]
    frozen = {path: snapshot(path) for path in made if path.is_file() and not model.may_change(path)}
    roots = [path for path in absent if model.is_root(path)]
    errors = box.py(ATTEMPTS, *roots, flags=flags,
                    input=json.dumps([(a, str(p)) for a, p in attempts])).expect(0).json()

    wrong = [(action, str(path), error) for (action, path), error in zip(attempts, errors, strict=True)
             if (error is None) != model.allows(action, path)]
    assert not wrong, flags
    assert frozen == {path: snapshot(path) for path in frozen}

    questions = [(action, path) for action, path in attempts if action in ("read", "write")]
    script = 'while read -r action path; do sbx why "$@" "$action" "$path" > /dev/null; echo $?; done'
    asked = box.call("sh", "-c", script, "sh", *flags, input="".join(f"{a} {p}\n" for a, p in questions))
    statuses = asked.stdout.split()
    wrong = [(action, str(path), status) for (action, path), status in zip(questions, statuses, strict=True)
             if status != ("0" if model.allows(action, path) else "1")]
    assert not wrong, flags
