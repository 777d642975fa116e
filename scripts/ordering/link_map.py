"""Where the linker put each piece of a program's code, and how a linker script names that piece."""

import bisect
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# The address goes on a line of its own after a long name.
INPUT_SECTION = re.compile(r"^ (\.text\S*)\s+0x([0-9a-f]+) +0x([0-9a-f]+) (.+)$", re.MULTILINE)


@dataclass(frozen=True, order=True)
class Section:
    address: int
    size: int
    pattern: str


def pattern_for(section: str, origin: str) -> str:
    # The linker takes an inline function from any object that has it, so a C++ name stands alone.
    if "._Z" in section:
        return f"*({section})"
    if member := re.fullmatch(r"(.+)\((.+)\)", origin):
        return f"*{Path(member[1]).name}:{member[2]}({section})"
    return f"*{Path(origin).name}({section})"


def sections_by_function(program: Path, link_map: Path) -> dict[int, Section]:
    """The section that holds each function, by the function's address."""
    placed = link_map.read_text().partition("Linker script and memory map")[2]
    sections = sorted(Section(int(address, 16), int(size, 16), pattern_for(name, origin))
                      for name, address, size, origin in INPUT_SECTION.findall(placed) if int(size, 16))
    starts = [section.address for section in sections]
    found = {}
    for line in subprocess.check_output(["readelf", "--syms", "--wide", program], text=True).splitlines():
        fields = line.split()
        if fields[3:4] in (["FUNC"], ["IFUNC"]):
            address = int(fields[1], 16)
            section = sections[bisect.bisect_right(starts, address) - 1]
            if 0 <= address - section.address < section.size:
                found[address] = section
    return found
