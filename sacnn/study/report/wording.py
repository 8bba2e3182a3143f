"""A table as plain text, which each format then escapes and lays out."""

import math
from typing import Any, NamedTuple

import numpy as np

from sacnn.study.report.results import Entry, Table

KEY = "Each cell is our mean ± standard deviation, with the number of seeds as n."
# A curve's table shows this many points. Its figure and the CSV files have them all.
MAX_POINTS = 12


class Words(NamedTuple):
    """A cell: our figures, the paper's, and whether any of our seeds is lacking."""

    ours: str
    paper: str
    has_gap: bool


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
    parts = []
    if entry.mean is not None:
        # Four figures, but a whole number in full and a mean near zero no finer than it is known.
        size = max(abs(entry.mean), entry.deviation or 0) or 1
        is_whole = all(value.is_integer() for value in entry.values.values()) and size > 1
        most = 4 if size >= 0.01 else 6
        decimals = 0 if is_whole else int(np.clip(3 - math.floor(math.log10(size)), 0, most))
        parts.append(f"{entry.mean:,.{decimals}f}")
        if entry.deviation is not None:
            parts.append(f"± {entry.deviation:,.{decimals}f}")
        parts.append(f"(n={len(entry.values)})")
    for gap in dict.fromkeys(entry.gaps):
        count = f"{entry.gaps.count(gap)} " * (len({*entry.gaps}) > 1 or bool(entry.values))
        mark = f" [{reasons.setdefault(gap.reason, len(reasons) + 1)}]" if gap.reason else ""
        parts.append(f"{count}{gap.status}{mark}")
    paper = "" if entry.paper is None else f"paper: {entry.paper:,}"
    return Words(" ".join(parts), paper, bool(entry.gaps))
