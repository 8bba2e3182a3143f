"""What an experiment file declares: panels of trials, and what to read from each."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from sacnn.config import Settings, choose_presets, find_file, run_file
from sacnn.errors import InputError


class Measure(NamedTuple):
    """One of `study.measures.MEASURES`, taken on each trained network at these levels."""

    name: str
    levels: Sequence[float] = ()


@dataclasses.dataclass(frozen=True)
class Panel:
    """A table, and its figure. Each cell has a trial for each seed.

    A cell's settings are the experiment's, then the panel's, its column's and its row's. Besides
    config keys they may hold those in docs/experiments.md, such as `config` and `value`.

    Attributes:
      rows, columns: settings by label. If the columns' labels are numbers, each row is drawn as
        a line. If `value` is a curve or a measure, its points are the columns.
      value: what to read from a run, such as `test.accuracy` or `curve.train/loss`.
      paper: by row, the paper's figures for the first columns, or the lowest levels.
      x, y: the axes' labels.
      log: which of the axes, `x` and `y`, are logarithmic.
      note: a paragraph to go under the title.
    """

    title: str
    rows: Mapping[Any, Settings]
    columns: Mapping[Any, Settings] = dataclasses.field(default_factory=lambda: {"": {}})
    value: str | Measure = "test.accuracy"
    _: dataclasses.KW_ONLY
    settings: Settings = dataclasses.field(default_factory=dict)
    paper: Mapping[Any, Sequence[float | None]] = dataclasses.field(default_factory=dict)
    x: str = ""
    y: str = ""
    log: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        for name, axis in {"rows": self.rows, "columns": self.columns}.items():
            variants = axis.values() if isinstance(axis, Mapping) else ()
            if not variants or not all(isinstance(variant, Mapping) for variant in variants):
                raise InputError(
                    f'The {name} of "{self.title}" must give settings by label, as in '
                    '{"Narrow": {"model.channels": 8}}.'
                )
        if not all(isinstance(text, str) for text in (self.title, self.x, self.y, self.note)):
            raise InputError(f"A panel's title, x, y and note must be text; see {self.title!r}.")
        places = len(self.value.levels if isinstance(self.value, Measure) else self.columns)
        for row, figures in self.paper.items():
            are_numbers = all(x is None or isinstance(x, numbers.Real) for x in figures)
            if row not in self.rows or len(figures) > places or not are_numbers:
                raise InputError(
                    f'The paper\'s figures for {row!r} do not fit "{self.title}", which takes up '
                    f"to {places} numbers for each of its rows."
                )


def sweep(key: str, *values: Any) -> dict[Any, Settings]:
    """Rows or columns that differ in one config key, each labelled by its value."""
    return {tuple(v) if isinstance(v, list) else v: {key: v} for v in values}


def make_experiment(
    title: str,
    settings: Settings,
    panels: Sequence[Panel],
    presets: str = "",
    note: str = "",
    **available: Settings,
) -> ConfigDict:
    """Experiment files call this.

    Args:
      settings: what every trial shares, such as `{"config": "cifar10", "seeds": 5}`.
      presets: the names after the colon, separated by commas.
      note: a paragraph to open the report.
      **available: each preset's settings, which follow `settings` in this order.
    """
    if not panels or not all(isinstance(panel, Panel) for panel in panels):
        raise InputError("An experiment needs a list of one or more sacnn.study.Panel.")
    title, note, chosen = str(title), str(note), choose_presets(presets, available)
    experiment = {"title": title, "note": note, "presets": tuple(chosen), "panels": tuple(panels)}
    return ConfigDict({**experiment, "layers": (settings, *chosen.values())})


def load_experiment(spec: str) -> ConfigDict:
    """Loads `path/to/file.py:presets` or `name:presets`, and notes its `path`."""
    source, _, presets = spec.partition(":")
    path = find_file("experiment", source)
    experiment = run_file(path, presets)
    if "panels" not in experiment:
        raise InputError(f"{source} is not an experiment. Give a config with --config.")
    experiment.path = path.absolute()
    return experiment
