"""Runs clang-tidy on the named C++ files, for ./dev lint.

Most of its time goes into the standard headers, so files that the build compiles as one unit are checked as one.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"


@dataclass
class Unit:
    entry: dict[str, str]  # of compile_commands.json
    sources: list[Path]


def sources_of(compiled: Path) -> list[Path]:
    if compiled.parent.name != "Unity":
        return [compiled.resolve()]
    return [Path(name).resolve() for name in re.findall(r'^#include "(.*)"$', compiled.read_text(), re.MULTILINE)]


def units_for(files: set[Path]) -> list[Unit]:
    """Each file is in one unit, even if several programs compile it."""
    left, units = set(files), []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if sources := [source for source in sources_of(Path(entry["file"])) if source in left]:
            units.append(Unit(entry, sources))
            left.difference_update(sources)
    if left:
        sys.exit("lint: the build does not compile " + ", ".join(map(str, sorted(left))))
    return units


def is_clean(unit: Unit) -> bool:
    # Beneath the project, so that tests/.clang-tidy finds the settings that it inherits.
    with tempfile.TemporaryDirectory(prefix="tidy.", dir=BUILD) as folder:
        main = unit.sources[0]
        if len(unit.sources) > 1:
            # The analyser looks into included .cpp files only from a file with this name.
            main = Path(folder, "UnifiedSource.cpp")
            main.write_text("".join(f'#include "{source}"  // NOLINT(*-suspicious-include)\n'
                                    for source in unit.sources))
        settings = next(file for parent in unit.sources[0].parents if (file := parent / ".clang-tidy").exists())
        Path(folder, "compile_commands.json").write_text(json.dumps([{
            "directory": unit.entry["directory"],
            "file": str(main),
            "command": unit.entry["command"].replace(f"-c {unit.entry['file']}", f"-c {main}"),
        }]))
        result = subprocess.run(["clang-tidy", "-p", folder, f"--config-file={settings}", "--quiet",
                                 "--extra-arg=-Wno-unknown-warning-option", main],
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(re.sub(r"(?m)^.* generated\.\n", "", result.stdout), end="", flush=True)
    return result.returncode == 0


def main() -> int:
    units = units_for({Path(name).resolve() for name in sys.argv[1:]})
    # The largest first, so that no core waits at the end.
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(is_clean, units))) else 1


if __name__ == "__main__":
    sys.exit(main())
