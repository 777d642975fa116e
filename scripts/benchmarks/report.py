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
        low, _, high = statistics.quantiles(self.samples, method="inclusive")
        return low, high

    def against(self, baseline: "Timing") -> float:
        """The median of each round's ratio, in which a slow drift in the machine's speed cancels."""
        return statistics.median(ours / theirs for ours, theirs in zip(self.samples, baseline.samples, strict=True))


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
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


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

    def target(self, name: str, value: float, must: float, aim: float | None = None, unit: str = "×",
               floor: float | None = None) -> None:
        self.targets.append(Target(name, value, unit, must, aim, floor))

    def plot(self, title: str, unit: str, name: str, value: float) -> None:
        self.panels.setdefault((title, unit), {})[name] = value

    def missed(self) -> bool:
        return any(target.value > target.must for target in self.targets)

    def print_targets(self) -> None:
        print_table("Targets", ["Measure", "Result", "Floor", "At most", "Aim", ""],
                    ([target.name, *("" if value is None else figure(value) + target.unit
                                     for value in (target.value, target.floor, target.must, target.aim)),
                      target.verdict]
                     for target in self.targets))
