"""A table as plain text, which each format then escapes and lays out."""

import math
from typing import Any, NamedTuple

import numpy as np

from sacnn.study.report.results import Entry, Table
from sacnn.tasks.clustering import COLLAPSED_SHARE

KEY = "Each cell is our mean ± standard deviation, with the number of seeds as n."
# A curve's table shows this many points. Its figure and the CSV files have them all.
MAX_POINTS = 12
_COLLAPSE = (
    f"One cluster holds {COLLAPSED_SHARE:.0%} or more of the images. The mean includes these seeds."
)


class Words(NamedTuple):
    """A cell: our figures, the paper's, and whether any seed is lacking or has collapsed."""

    ours: str
    paper: str
    is_marked: bool


class Wording(NamedTuple):
    """A table's words.

    Attributes:
      rows: each row's label, and its cells.
      footnotes: the reasons that the cells' marks stand for.
    """

    header: list[str]
    rows: list[tuple[str, list[Words]]]
    footnotes: list[str]


def word(table: Table) -> Wording:
    columns = table.columns
    reasons: dict[str, int] = {}
    if len(columns) > max(MAX_POINTS, len(table.panel.columns)):
        step = math.ceil(len(columns) / MAX_POINTS)
        columns = columns[::-step][::-1]
    rows = [
        (label(row), [_cell(table.entries[row, column], reasons) for column in columns])
        for row in table.panel.rows
    ]
    header = [table.panel.x, *(label(column) or table.quantity for column in columns)]
    return Wording(header, rows, [f"[{number}] {reason}" for reason, number in reasons.items()])


def label(name: Any) -> str:
    return f"{name:.12g}" if isinstance(name, float) else str(name)


def _cell(entry: Entry, reasons: dict[str, int]) -> Words:
    def mark(reason: str) -> str:
        return f" [{reasons.setdefault(reason, len(reasons) + 1)}]" if reason else ""

    parts = []
    if entry.mean is not None:
        form = _number_format(entry)
        parts.append(f"{entry.mean:{form}}")
        if entry.deviation is not None:
            parts.append(f"± {entry.deviation:{form}}")
        parts.append(f"(n={len(entry.values)})")
    if entry.collapsed:
        parts.append(f"{len(entry.collapsed)} collapsed{mark(_COLLAPSE)}")
    for gap in dict.fromkeys(entry.gaps):
        count = f"{entry.gaps.count(gap)} " * (len({*entry.gaps}) > 1 or bool(entry.values))
        parts.append(f"{count}{gap.status}{mark(gap.reason)}")
    paper = "" if entry.paper is None else f"paper: {entry.paper:,}"
    return Words(" ".join(parts), paper, bool(entry.gaps or entry.collapsed))


def _number_format(entry: Entry) -> str:
    """Four figures, but a whole number in full and a mean near zero no finer than it is known."""
    size = max(abs(entry.mean or 0), entry.deviation or 0) or 1
    if size < 1e-5:
        return ".2e"
    if size > 1 and all(value.is_integer() for value in entry.values.values()):
        return ",.0f"
    most = 4 if size >= 0.01 else 6
    return f",.{np.clip(3 - math.floor(math.log10(size)), 0, most)}f"
