"""Gathers a sweep's figures into tables."""

import dataclasses
import math
import numbers
import os
import re
import statistics
from typing import Any, NamedTuple

from sacnn.config import fingerprint
from sacnn.errors import InputError
from sacnn.study.experiment import Panel
from sacnn.study.outcomes import Status, is_series, read_record, read_value, status
from sacnn.study.plan import Cell, Plan, Trial
from sacnn.study.report.provenance import provenance

_MAX_NAME_BYTES = 255


class Gap(NamedTuple):
    """Why a seed has no figure."""

    status: Status
    reason: str


@dataclasses.dataclass
class Entry:
    """One place in a table.

    Attributes:
      values: our figure from each trial that has one.
      paper: the paper's.
      collapsed: those of the trials whose clustering has collapsed.
    """

    values: dict[Trial, float] = dataclasses.field(default_factory=dict)
    gaps: list[Gap] = dataclasses.field(default_factory=list)
    paper: float | None = None
    collapsed: set[Trial] = dataclasses.field(default_factory=set)

    def add(self, trial: Trial, value: float, has_collapsed: bool = False) -> None:
        if not math.isfinite(value):
            self.gaps.append(Gap(Status.FAILED, f"The figure is {value}, and is left out."))
            return
        self.values[trial] = value
        if has_collapsed:
            self.collapsed.add(trial)

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values.values()) if self.values else None

    @property
    def deviation(self) -> float | None:
        """The sample standard deviation, which one seed does not have."""
        return statistics.stdev(self.values.values()) if len(self.values) > 1 else None


class Table(NamedTuple):
    """A panel's entries by row and column, and what to call its figures."""

    panel: Panel
    columns: list[Any]
    entries: dict[tuple[Any, Any], Entry]
    quantity: str

    @property
    def is_numeric(self) -> bool:
        return all(isinstance(c, numbers.Real) and not isinstance(c, bool) for c in self.columns)


class Results(NamedTuple):
    """All that a report shows.

    Attributes:
      name: of its folder.
      provenance: the preset, overrides, data and hardware.
      faults: why it is incomplete, other than for pending trials and absent optional data.
    """

    name: str
    title: str
    note: str
    provenance: dict[str, str]
    tables: list[Table]
    faults: list[str]


def collect(plan: Plan) -> Results:
    experiment = plan.experiment
    faults: dict[str, None] = {}
    tables = [_table(panel, cells, faults) for panel, cells in plan.panels]
    if all(trial.problem for trial in plan.trials):
        faults[plan.trials[0].problem] = None
    name = _folder_name(plan)
    return Results(name, experiment.title, experiment.note, provenance(plan), tables, [*faults])


def _folder_name(plan: Plan) -> str:
    name = "-".join([plan.experiment.path.stem, *plan.experiment.presets])
    name += f"-{fingerprint(plan.overrides)[:8]}" * bool(plan.overrides)
    if "/" in name or not name.strip(".") or len(os.fsencode(name)) > _MAX_NAME_BYTES:
        words = re.findall(r"\w+", name[:40], re.ASCII)
        return "-".join([*words, fingerprint({"name": name})[:8]])
    return name


def _table(panel: Panel, cells: list[Cell], faults: dict[str, None]) -> Table:
    entries: dict[tuple[Any, Any], Entry] = {}
    gaps: dict[tuple[Any, Any], list[Gap]] = {}
    for row, column, value, trials in cells:
        for trial in trials:
            try:
                found, gap = read_value(trial, value), None
            except InputError as error:
                found, gap = None, Gap(Status.FAILED, str(error))
            if found is None:
                gap = gap or Gap(*status(trial))
                gaps.setdefault((row, column), []).append(gap)
                if gap.reason and not (trial.optional and trial.is_absent):
                    faults[gap.reason] = None
                continue
            points = found if is_series(value) else {column: found}
            record = read_record(trial) or {}
            for x, y in points.items():
                entry = entries.setdefault((row, x), Entry())
                entry.add(trial, float(y), has_collapsed=record["test"].get("collapsed", False))

    is_curve = is_series(cells[0].value)
    columns = (is_curve and sorted({x for _, x in entries})) or [*panel.columns]
    for row in panel.rows:
        paper = dict(zip(columns, panel.paper.get(row, ()), strict=False))
        for column in columns:
            entry = entries.setdefault((row, column), Entry())
            entry.gaps += gaps.get((row, cells[0].column if is_curve else column), [])
            entry.paper = paper.get(column)
    quantity = panel.value if isinstance(panel.value, str) else panel.value.name
    return Table(panel, columns, entries, panel.y or quantity)
