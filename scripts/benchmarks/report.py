"""Timings and targets, printed as Markdown."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Timing:
    samples: list[float]  # milliseconds

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def middle_half(self) -> tuple[float, float]:
        if len(self.samples) == 1:
            return self.median, self.median
        low, _, high = statistics.quantiles(self.samples, method="inclusive")
        return low, high

    def against(self, baseline: "Timing") -> float:
        """The median of each round's ratio, in which a slow drift in the machine's speed cancels."""
        return statistics.median(ours / theirs for ours, theirs in zip(self.samples, baseline.samples))


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    unit: str
    must: float
    aim: float | None
    floor: float | None

    @property
    def verdict(self) -> str:
        if self.value > self.must:
            return "MISSED"
        return "aim met" if self.aim is not None and self.value <= self.aim else "met"


def figure(value: float) -> str:
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def duration(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.1f} s" if milliseconds >= 1000 else f"{figure(milliseconds)} ms"


def print_table(title: str, headings: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(row) + " |", flush=True)


def print_timings(title: str, timings: dict[str, Timing]) -> None:
    baseline, first = next(iter(timings.items()))
    print_table(f"{title} ({len(first.samples)} rounds)", ["", "Median, ms", "Middle half, ms", f"Against {baseline}"],
                ([name, figure(timing.median), " to ".join(map(figure, timing.middle_half)),
                  f"{timing.against(first):.2f}×"] for name, timing in timings.items()))


@dataclass
class Report:
    targets: list[Target] = field(default_factory=list)
    panels: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)  # by title and unit
    rows: dict[str, dict[str, str]] = field(default_factory=dict)  # the cells of the summary, by title and sandbox

    def target(self, name: str, value: float, must: float, aim: float | None = None, unit: str = "×",
               floor: float | None = None) -> None:
        self.targets.append(Target(name, value, unit, must, aim, floor))

    def plot(self, title: str, unit: str, name: str, value: float) -> None:
        self.panels.setdefault((title, unit), {})[name] = value

    def show_times(self, title: str, timings: dict[str, Timing]) -> None:
        self.rows[title] = {name: duration(timing.median) for name, timing in timings.items()}

    def show_ratios(self, title: str, timings: dict[str, Timing]) -> None:
        """The time of the first, and the others against it."""
        baseline, first = next(iter(timings.items()))
        self.rows[title] = {name: figure(timing.against(first)) + "×" for name, timing in timings.items()}
        self.rows[title][baseline] = duration(first.median)

    def print_summary(self, sandboxes: Iterable[str]) -> None:
        columns = [name for name in sandboxes if any(name in cells for cells in self.rows.values())]
        print_table("Summary", ["", *columns],
                    ([title, *(cells.get(name, "") for name in columns)] for title, cells in self.rows.items()))

    def missed(self) -> bool:
        return any(target.value > target.must for target in self.targets)

    def print_targets(self) -> None:
        print_table("Targets", ["Measure", "Result", "Floor", "At most", "Aim", ""],
                    ([target.name, *("" if value is None else figure(value) + target.unit
                                     for value in (target.value, target.floor, target.must, target.aim)),
                      target.verdict]
                     for target in self.targets))
