"""The result of comparing a confined run with a native one."""

from dataclasses import dataclass, field


@dataclass
class Verdict:
    cell: str  # for the table
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
