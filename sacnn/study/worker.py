"""Carries out one trial, in whichever process is given it."""

import contextlib
import fcntl
import threading
import traceback
from collections.abc import Callable
from typing import Any

from ml_collections import ConfigDict

from sacnn.config import from_settings
from sacnn.data import Dataset
from sacnn.data.dataset import make_dataset
from sacnn.data.examples import Source
from sacnn.errors import InputError, WriteError, describe
from sacnn.output import writing
from sacnn.study import outcomes, sources
from sacnn.study.measures import MEASURES
from sacnn.study.plan import Trial
from sacnn.train import allocator, loop
from sacnn.train.compilation import keep_compiled_programs
from sacnn.train.folder import RunFolder
from sacnn.train.run import Run

# A trial takes the process's devices and its output, so a worker with threads still runs one.
_ONE_AT_A_TIME = threading.Lock()
_latest: dict[str, tuple[Any, Any]] = {}


def run_trial(trial: Trial) -> None:
    """Trains and measures whatever is missing. A failure is left in the trial's folder.

    Raises:
      WriteError: if the disk is full or read-only, where the other trials would fail too.
    """
    assert trial.folder
    with _ONE_AT_A_TIME, writing(trial.folder):
        allocator.keep_freed_memory()
        keep_compiled_programs()
        trial.folder.mkdir(parents=True, exist_ok=True)
        with (
            (trial.folder / outcomes.LOG).open("a", 1, "utf-8", "backslashreplace") as log,
            contextlib.redirect_stdout(log),
            contextlib.redirect_stderr(log),
        ):
            fcntl.flock(log, fcntl.LOCK_EX)  # Another sweep may be at this trial.
            (trial.folder / outcomes.FAILURE).unlink(missing_ok=True)
            try:
                _train_and_measure(trial, RunFolder(trial.folder))
            except WriteError:
                raise
            except Exception as error:  # Whatever else it is, the other trials go on.
                outcomes.record_failure(trial, describe(error), traceback.format_exc())


def _train_and_measure(trial: Trial, folder: RunFolder) -> None:
    sources.register_parts(trial)
    config = from_settings(trial.settings)
    if trial.donor and trial.donor.folder:
        if not (trial.donor.folder / "summary.json").exists():
            raise InputError(f"The run to start from failed: {outcomes.status(trial.donor)[1]}")
        config.train.start_from = str(trial.donor.folder)
    if not folder.has("summary.json"):
        # Other trials share the data set, so it must not take this folder's graph.
        loop.train(config, folder.path, lambda data, seed, _: _dataset(trial, data, seed))
    if wanted := [m for m in trial.measures if not folder.has(outcomes.measure_file(m))]:
        run, dataset = Run(folder, {}), _dataset(trial, config.data, config.seed)
        complaints = []
        for measure in wanted:
            try:
                points = MEASURES[measure.name](run, dataset, measure.levels)
                folder.write(outcomes.measure_file(measure), [*points.items()])
            except WriteError:
                raise
            except InputError as error:
                complaints.append(f"{measure.name}: {error}")
        if complaints:
            raise InputError(" ".join(complaints))


def _dataset(trial: Trial, config: ConfigDict, seed: int) -> Dataset:
    """Neighbouring trials mostly share their data, which can take longer to read than to learn."""

    def read() -> Source:
        source = sources.read(trial.settings)
        if sources.data_digest(source, trial.settings) != trial.data:
            raise InputError(f"This worker's {config.name} is not what the sweep started with.")
        return source

    key = trial.data, sources.reading_key(trial)
    source = _remember("source", key, read)
    is_sampled = config.train_examples or config.task == "clustering"
    details = config.to_dict(), seed if is_sampled else None
    return _remember("dataset", (key, details), lambda: make_dataset(source, config, seed))


def _remember(slot: str, key: Any, make: Callable[[], Any]) -> Any:
    if slot not in _latest or _latest[slot][0] != key:
        _latest.pop(slot, None)  # Two need not fit in memory at once.
        _latest[slot] = key, make()
    return _latest[slot][1]
