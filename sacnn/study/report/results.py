"""Gathers a sweep's figures into tables, with what a reader must know of where they came from."""

import dataclasses
import numbers
import statistics
from collections.abc import Iterable
from typing import Any, NamedTuple

from sacnn.config import fingerprint
from sacnn.errors import InputError
from sacnn.study.experiment import Panel
from sacnn.study.outcomes import Status, is_series, read_record, read_value, status
from sacnn.study.plan import Cell, Plan, Trial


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
    """

    values: dict[Trial, float] = dataclasses.field(default_factory=dict)
    gaps: list[Gap] = dataclasses.field(default_factory=list)
    paper: float | None = None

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
    name = "-".join([experiment.path.stem, *experiment.presets])
    name += f"-{fingerprint(plan.overrides)[:8]}" * bool(plan.overrides)
    return Results(name, experiment.title, experiment.note, _provenance(plan), tables, [*faults])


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
            for x, y in (found if is_series(value) else {column: found}).items():
                entries.setdefault((row, x), Entry()).values[trial] = float(y)

    is_curve = is_series(cells[0].value)
    columns = (is_curve and sorted({x for _, x in entries})) or [*panel.columns]
    for row in panel.rows:
        paper = dict(zip(columns, panel.paper.get(row, ()), strict=False))
        for column in columns:
            entry = entries.setdefault((row, column), Entry())
            entry.gaps = gaps.get((row, cells[0].column if is_curve else column), [])
            entry.paper = paper.get(column)
    quantity = panel.value if isinstance(panel.value, str) else panel.value.name
    return Table(panel, columns, entries, panel.y or quantity)


def _provenance(plan: Plan) -> dict[str, str]:
    data: dict[str, list[dict[str, Any]]] = {}
    finished = [trial for trial in plan.trials if status(trial)[0] is Status.FINISHED]
    records = [*filter(None, map(read_record, finished))]
    for record in records:
        data.setdefault(record["data"]["name"], []).append(record)
    hardware = (_hardware(record["environment"]) for record in records)
    count = f"{len(finished)} of {len(plan.trials)} finished"
    if unchecked := sum(trial.is_absent for trial in finished):
        count += f"; {unchecked} found by config alone, since the data is not here"
    presets = ", ".join(plan.experiment.presets) or "none"
    warning = " (small runs, not the paper's scale)" * ("quick" in plan.experiment.presets)
    overrides = ", ".join(f"{key}={value}" for key, value in plan.overrides.items())
    return {
        "Experiment": plan.experiment.path.name,
        "Preset": presets + warning,
        "Overrides": overrides or "none",
        "Trials": count,
        "Data": "; ".join(f"{name} ({_describe(runs)})" for name, runs in data.items()) or "none",
        "Hardware": "; ".join(dict.fromkeys(hardware)) or "none",
    }


def _describe(runs: list[dict[str, Any]]) -> str:
    shapes = dict.fromkeys("×".join(map(str, run["shape"])) for run in runs)
    digests = {run["data"]["sha256"] for run in runs}
    return ", ".join(
        [
            " or ".join(shapes),
            f"{span(run['examples']['train'] for run in runs)} to train on",
            f"{span(run['examples']['test'] for run in runs)} to test",
            f"epochs {span(run['epochs'] for run in runs)}",
            f"SHA-256 {min(digests)[:12]}" if len(digests) == 1 else f"{len(digests)} versions",
        ]
    )


def span(counts: Iterable[int]) -> str:
    """The least and the most, or the one count."""
    ordered = sorted({*counts})
    return f"{ordered[0]:,}" + f" to {ordered[-1]:,}" * (len(ordered) > 1)


def _hardware(environment: dict[str, Any]) -> str:
    device, cores = environment["device"], environment["cores"]
    if device == "cpu":
        device = f"{cores} core{'s' * (cores > 1)} of {environment['processor']}"
    devices = f"{environment['devices']} × " * (environment["devices"] > 1)
    return f"{devices}{device} a trial, JAX {environment['jax']}"
