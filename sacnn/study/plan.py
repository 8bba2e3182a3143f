"""Works out the trials that an experiment needs."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from sacnn.config import (
    Settings,
    bundled,
    find_file,
    fingerprint,
    flatten,
    from_settings,
    load_config,
    update,
)
from sacnn.errors import InputError
from sacnn.study.experiment import Measure, Panel

MAX_SEEDS = 1000
MAX_TRIALS = 10_000
_OWN_KEYS = ("config", "presets", "seeds", "value", "start_from", "optional")


@dataclasses.dataclass(eq=False)
class Trial:
    """One run.

    Attributes:
      spec: its config and presets; and `experiment`, likewise. Either may register parts.
      settings: every config key's value.
      donor: the trial whose weights it starts from.
      optional: whether the experiment is complete without it, if its data is absent.
      measures: what to measure once it is trained.
      code: a digest of the files that registered its parts, if it has any of the user's own.
      data: a digest of its data; and `folder`, its run folder. `locate` finds these three.
      problem: why it has no folder; and `is_absent`, whether that is just that no data was given.
    """

    spec: str
    experiment: str
    settings: dict[str, Any]
    donor: Trial | None
    optional: bool
    measures: list[Measure] = dataclasses.field(default_factory=list)
    code: str = ""
    data: str = ""
    folder: Path | None = None
    problem: str = ""
    is_absent: bool = False

    def add_measures(self, *measures: Measure) -> None:
        self.measures = [*dict.fromkeys([*self.measures, *measures])]


class Cell(NamedTuple):
    """A row and a column of a panel: what to read, and from which trials."""

    row: Any
    column: Any
    value: str | Measure
    trials: list[Trial]


class Plan:
    """The cells of each panel, and the distinct trials, in which a donor precedes its user."""

    def __init__(self, experiment: ConfigDict, overrides: Settings) -> None:
        if fixed := [key for key in overrides if key in _OWN_KEYS and key != "seeds"]:
            raise InputError(f"--set takes config keys and seeds; {fixed[0]} is the file's to set.")
        self.experiment, self.overrides = experiment, overrides
        self._trials: dict[tuple, Trial] = {}
        self._base = functools.cache(lambda spec: flatten(load_config(spec)))
        self.panels = [(panel, self._cells(panel)) for panel in experiment.panels]
        self.trials = list(self._trials.values())

    def label(self, trial: Trial) -> str:
        """The row and column of the first cell that reads it, if any does."""
        places = (c[:2] for _, cells in self.panels for c in cells if trial in c.trials)
        return ", ".join(filter(None, map(str, next(places, ()))))

    def _cells(self, panel: Panel) -> list[Cell]:
        cells = []
        declared: dict[tuple, Settings] = {}
        for row, row_settings in panel.rows.items():
            for column, column_settings in panel.columns.items():
                layers = *self.experiment.layers, panel.settings, column_settings, row_settings
                settings = _merge(*layers)
                value = _value(settings.get("value", panel.value))
                trials = [self._trial(settings, seed) for seed in self._seeds(settings)]
                if isinstance(value, Measure):
                    for trial in trials:
                        trial.add_measures(value)
                cells.append(Cell(row, column, value, trials))
                # Otherwise a table would show one run under labels that say it differs.
                own = self._resolve(settings)
                first = declared.setdefault((trials[0], value), own)
                if hidden := [key for key in self.overrides if own.get(key) != first.get(key)]:
                    raise InputError(f'--set cannot fix {hidden[0]}, which "{panel.title}" varies.')
        return cells

    def _seeds(self, settings: Settings) -> range:
        """`seeds` of them, counting from `seed`."""
        settings = {**settings, **self.overrides}
        count, first = settings.get("seeds", 1), self._resolve(settings)["seed"]
        if not (str(count).isdecimal() and 1 <= int(count) <= MAX_SEEDS):
            raise InputError(f"seeds must be a whole number from 1 to {MAX_SEEDS}; got {count!r}.")
        return range(first, first + int(count))

    def _trial(self, settings: Settings, seed: int) -> Trial:
        donor = None
        if (start := settings.get("start_from")) is not None:
            donor = self._trial(_merge(*self.experiment.layers, {"start_from": None}, start), seed)
        spec, experiment = self._spec(settings), self.experiment
        resolved = self._resolve({**settings, **self.overrides, "seed": seed})
        identity = fingerprint(resolved), spec.partition(":")[0], donor
        if len(self._trials) >= MAX_TRIALS:
            raise InputError(f"An experiment may have at most {MAX_TRIALS:,} trials.")
        origin = f"{experiment.path}:{','.join(experiment.presets)}"
        trial = Trial(spec, origin, resolved, donor, bool(settings.get("optional")))
        return self._trials.setdefault(identity, trial)

    def _resolve(self, settings: Settings) -> dict[str, Any]:
        """Every config key's value: the config's, unless these settings give another."""
        config = from_settings(self._base(self._spec(settings)))
        update(config, {key: value for key, value in settings.items() if key not in _OWN_KEYS})
        return flatten(config)

    def _spec(self, settings: Settings) -> str:
        """A config by its name, or by its path from the experiment file or from here."""
        if not settings.get("config"):
            raise InputError('An experiment must name a config, as in {"config": "cifar10"}.')
        source, _, own_presets = str(settings["config"]).partition(":")
        if source not in bundled("config"):
            beside = self.experiment.path.parent / source
            source = str(beside if beside.is_file() else find_file("config", source).absolute())
        return f"{source}:{own_presets},{settings['presets']}".rstrip(",")


def _value(value: Any) -> str | Measure:
    if isinstance(value, str):
        return value
    try:
        return Measure(value.name, tuple(map(float, value.levels)))
    except AttributeError, TypeError, ValueError:
        raise InputError(
            f'A value is text, or like Measure("noise", [0, 0.1]); got {value!r}.'
        ) from None


def _merge(*layers: Settings) -> dict[str, Any]:
    """Later layers win, except that their `presets` add up."""
    for layer in layers:
        if not isinstance(layer, Mapping):
            raise InputError(f"Settings, and start_from, must be a dictionary; got {layer!r}.")
        if not isinstance(layer.get("presets", ""), str):
            raise InputError(f'presets must be text, as in "paper,quick"; got {layer["presets"]}.')
    merged = {key: value for layer in layers for key, value in layer.items()}
    return merged | {"presets": ",".join(filter(None, (layer.get("presets") for layer in layers)))}
