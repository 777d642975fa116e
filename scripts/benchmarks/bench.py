"""The scratch home and workspace in which everything is measured, and the stopwatch."""

import os
import random
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from benchmarks.report import Report, Timing, print_timings

ROOT = Path(__file__).resolve().parents[2]
STORE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sbx-dev"
PYTHON = ["/usr/bin/python3", "-BISc"]


class Failed(Exception):
    pass


class Extent(Enum):
    FULL = auto()
    PAGE = auto()  # only the sandboxes that docs/performance.md shows, and the floor
    BRIEF = auto()  # half the rounds, and only the sandboxes that the targets need
    QUICK = auto()  # a fiftieth of the work


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    then: tuple["Command", ...] = ()  # run after it, and timed with it


class Bench:
    def __init__(self, top: Path, prefix: Path, extent: Extent) -> None:
        self.top, self.home, self.workspace = top, top / "home", top / "workspace"
        self.extent, self.report = extent, Report()
        self.env = {"PATH": f"{prefix}/bin:/usr/local/bin:/usr/bin:/bin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        self._shuffle = random.Random(1).shuffle
        self._furnish_home()

    def _furnish_home(self) -> None:
        """Hiding a credential costs more in a home with many entries, so use one that looks lived in."""
        for folder in (".ssh", ".aws", ".gnupg", ".cache", ".local/state", ".config/gh", ".config/gcloud"):
            (self.home / folder).mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.org\n[gc]\nauto = 0\n")
        for parent in (self.home, self.home / ".config"):
            for index in range(len(os.listdir(parent)), 50):
                if index % 2:
                    (parent / f"folder{index}").mkdir()
                else:
                    (parent / f"file{index}").touch()

    def empty_workspace(self) -> None:
        shutil.rmtree(self.workspace, ignore_errors=True)
        self.workspace.mkdir()
        self.shell("git init -q")

    def sized(self, count: int) -> int:
        return max(1, count // 50) if self.extent is Extent.QUICK else count

    def shell(self, text: str) -> None:
        self.time(Command(["sh", "-ec", text]))

    def time(self, command: Command) -> float:
        """Milliseconds from start to exit, in the workspace. The command must succeed."""
        env = self.env | command.env
        if not (program := shutil.which(command.argv[0], path=env["PATH"])):
            raise Failed(f"{command.argv[0]} is not installed")
        with open(self.top / "output", "w+", errors="replace") as output:
            start = time.perf_counter()
            status = subprocess.call(command.argv, executable=program, cwd=self.workspace, env=env,
                                     stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            elapsed = time.perf_counter() - start
            if status:
                output.seek(0)
                raise Failed(f"status {status} from {shlex.join(command.argv)}\n{output.read(2000)}")
        return 1000 * elapsed + sum(self.time(later) for later in command.then)

    def compare(self, title: str, commands: dict[str, Command], rounds: int, reset: str = "",
                fewer: dict[str, int] | None = None) -> dict[str, Timing]:
        """Runs each command once a round, in a new order each time, so that a drift in speed falls on all alike.

        A first round warms the caches and is not counted. The shell text `reset` runs, untimed, before each command.
        A command that is too slow for all the rounds has its own number in `fewer`, and misses the first.
        """
        rounds = max(2, rounds // 2 if self.extent is Extent.BRIEF else self.sized(rounds))
        timings = {name: Timing([]) for name in commands}
        order = list(commands)
        for number in range(1 + rounds):
            self._shuffle(order)
            for name in order:
                if fewer and name in fewer and not 0 < number <= fewer[name]:
                    continue
                if reset:
                    self.shell(reset)
                elapsed = self.time(commands[name])
                if number:
                    timings[name].samples.append(elapsed)
        print_timings(title, timings)
        return timings


def make_tree(top: Path, files: int, typical_size: int, suffix: str = ".txt") -> None:
    """Text files of varied sizes, twenty to a folder, the same every time."""
    generator = random.Random(files)
    text = " ".join(generator.randbytes(generator.randint(1, 5)).hex() for _ in range(5000)).replace(" 0", "\n")
    for index in range(files):
        folder = top / f"part{index // 400}" / f"folder{index // 20}"
        if index % 20 == 0:
            folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{index}{suffix}").write_text(f"{index}\n{text[:generator.randint(0, 2 * typical_size)]}\n")
