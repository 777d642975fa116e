"""Draws panels of labelled values as one SVG picture."""

import math
from collections.abc import Iterator
from html import escape

from benchmarks.report import figure

WIDTH, LEFT, RIGHT, ROW = 720, 250, 640, 24
INK, GRID, OURS, THEIRS = "#24292f", "#d8dee4", "#0b6bcb", "#8c959f"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" {attributes}>{escape(words)}</text>'


def axis(values: list[float]) -> tuple[list[float], bool]:
    """The ticks, and whether they are logarithmic, which they are for values far apart."""
    if min(values) > 0 and max(values) > 20 * min(values):
        powers = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
        return [10.0**power for power in powers], True
    highest = max(*values, 1)
    decade = 10.0**math.floor(math.log10(highest / 5))
    step = next(factor * decade for factor in (1, 2, 5, 10) if 5 * factor * decade >= highest)
    return [step * index for index in range(math.ceil(highest / step) + 1)], False


def panel(top: int, title: str, unit: str, rows: dict[str, float]) -> Iterator[str]:
    ticks, logarithmic = axis(list(rows.values()))

    def position(value: float) -> float:
        share = math.log(value / ticks[0], ticks[-1] / ticks[0]) if logarithmic else max(value, 0) / ticks[-1]
        return LEFT + share * (RIGHT - LEFT)

    yield text(16, top, title + (" (logarithmic scale)" if logarithmic else ""), 'font-weight="bold"')
    for tick in ticks:
        yield f'<path d="M{position(tick):.0f} {top + ROW // 2}v{ROW * len(rows)}" stroke="{GRID}"/>'
        yield text(position(tick), top + ROW * (len(rows) + 1), f"{tick:g}{unit}",
                   f'text-anchor="middle" fill="{THEIRS}"')
    for index, (name, value) in enumerate(rows.items(), start=1):
        x, y = position(value), top + ROW * index
        colour = OURS if "sbx" in name + title else THEIRS
        yield text(LEFT - 12, y, name, 'text-anchor="end"')
        # A bar's length would mislead on a scale that has no zero.
        yield (f'<circle cx="{x:.0f}" cy="{y}" r="6" fill="{colour}"/>' if logarithmic else
               f'<rect x="{LEFT}" y="{y - 7}" width="{x - LEFT:.0f}" height="14" fill="{colour}"/>')
        yield text(x + 10, y, figure(value) + unit)


def draw(panels: dict[tuple[str, str], dict[str, float]]) -> str:
    parts: list[str] = []
    top = ROW
    for (title, unit), rows in panels.items():
        parts += panel(top, title, unit, rows)
        top += ROW * (len(rows) + 3)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top - ROW}" font-family="sans-serif" '
        f'font-size="13" fill="{INK}">', '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
