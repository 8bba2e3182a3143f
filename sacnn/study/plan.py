"""Works out the trials that an experiment needs."""

import dataclasses
import functools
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
      spec: its config and presets. A worker loads it for any parts that it registers.
      settings: every config key's value.
      donor: the trial whose weights it starts from.
      optional: whether the experiment is complete without it, if its data is absent.
      measures: what to measure once it is trained.
      data: a digest of its data; and `folder`, its run folder. `locate` finds both.
      problem: why it has no folder; and `is_absent`, whether that is just that no data was given.
    """

    spec: str
    settings: dict[str, Any]
    donor: "Trial | None"
    optional: bool
    measures: list[Measure] = dataclasses.field(default_factory=list)
    data: str = ""
    folder: Path | None = None
    problem: str = ""
    is_absent: bool = False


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
                value = settings.get("value", panel.value)
                trials = [self._trial(settings, seed) for seed in self._seeds(settings)]
                if isinstance(value, Measure):
                    value = Measure(value.name, tuple(map(float, value.levels)))
                    for trial in trials:
                        trial.measures += [value] * (value not in trial.measures)
                cells.append(Cell(row, column, value, trials))
                # Otherwise a table would show one run under labels that say it differs.
                own = {key: settings.get(key) for key in self.overrides}
                first = declared.setdefault((trials[0], value), own)
                if hidden := [key for key in own if own[key] != first[key]]:
                    raise InputError(f'--set cannot fix {hidden[0]}, which "{panel.title}" varies.')
        return cells

    def _seeds(self, settings: Settings) -> range:
        """`seeds` of them, counting from `seed`."""
        given = (settings := {**settings, **self.overrides}).get("seeds", 1)
        if not (str(given).isdecimal() and 1 <= int(given) <= MAX_SEEDS):
            raise InputError(f"seeds must be a whole number from 1 to {MAX_SEEDS}; got {given!r}.")
        first = from_settings({"seed": settings.get("seed", 0)}).seed
        return range(first, first + int(given))

    def _trial(self, settings: Settings, seed: int) -> Trial:
        donor = None
        if "start_from" in settings:
            donor = self._trial(_merge(*self.experiment.layers, settings["start_from"]), seed)
        spec = self._spec(settings)
        config = from_settings(self._base(spec))
        chosen = {**settings, **self.overrides, "seed": seed}
        update(config, {key: value for key, value in chosen.items() if key not in _OWN_KEYS})
        trial = Trial(spec, flatten(config), donor, bool(settings.get("optional")))
        identity = fingerprint(trial.settings), spec.partition(":")[0], donor
        if len(self._trials) >= MAX_TRIALS:
            raise InputError(f"An experiment may have at most {MAX_TRIALS:,} trials.")
        return self._trials.setdefault(identity, trial)

    def _spec(self, settings: Settings) -> str:
        """A config by its name, or by its path from the experiment file or from here."""
        if not settings.get("config"):
            raise InputError('An experiment must name a config, as in {"config": "cifar10"}.')
        source, _, own_presets = str(settings["config"]).partition(":")
        if source not in bundled("config"):
            beside = self.experiment.path.parent / source
            source = str(beside if beside.is_file() else find_file("config", source).absolute())
        return f"{source}:{own_presets},{settings['presets']}".rstrip(",")


def _merge(*layers: Settings) -> dict[str, Any]:
    """Later layers win, except that their `presets` add up."""
    merged = {key: value for layer in layers for key, value in layer.items()}
    return merged | {"presets": ",".join(filter(None, (layer.get("presets") for layer in layers)))}
