"""The report as CSV files, with nothing rounded or left out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sacnn.data.examples import objects
from sacnn.study.report.results import Entry, Results
from sacnn.study.report.wording import label
from sacnn.tasks.predictions import to_csv

_PLACE = ("panel", "row", "column")


def means(results: Results) -> str:
    """A line for each cell."""
    provenance = {name.lower(): fact for name, fact in results.provenance.items()}
    lines = []
    for place, entry in _entries(results):
        gaps = "; ".join(": ".join(filter(None, gap)) for gap in dict.fromkeys(entry.gaps))
        figures = entry.mean, entry.deviation, len(entry.values), entry.paper
        lines.append((*place, *figures, gaps, *provenance.values(), len(entry.collapsed)))
    names = *_PLACE, "mean", "deviation", "seeds", "paper", "gaps", *provenance, "collapsed"
    return _csv(names, lines)


def trials(results: Results) -> str:
    """A line for each seed of each cell."""
    lines = []
    for place, entry in _entries(results):
        for trial, value in entry.values.items():
            run, collapsed = getattr(trial.folder, "name", ""), int(trial in entry.collapsed)
            lines.append((*place, trial.settings["seed"], value, run, collapsed))
    return _csv((*_PLACE, "seed", "value", "run", "collapsed"), lines)


def _entries(results: Results) -> Iterator[tuple[tuple[str, ...], Entry]]:
    for table in results.tables:
        for row in table.panel.rows:
            for column in table.columns:
                yield (table.panel.title, label(row), label(column)), table.entries[row, column]


def _csv(names: tuple[str, ...], lines: list[tuple[Any, ...]]) -> str:
    def column(index: int) -> np.ndarray:
        return objects(["" if line[index] is None else line[index] for line in lines])

    return to_csv({name: column(index) for index, name in enumerate(names)})
