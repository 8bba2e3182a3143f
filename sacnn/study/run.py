"""Takes an experiment from its file to its report."""

import collections
import contextlib
import datetime
import importlib.util
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax

from sacnn.config import from_settings
from sacnn.errors import IncompleteError, InputError, choose
from sacnn.study import shares, sources
from sacnn.study.experiment import Measure
from sacnn.study.measures import AT_LEVELS, MEASURES
from sacnn.study.outcomes import Status, check_value, is_series, status
from sacnn.study.plan import Plan, Trial
from sacnn.study.report import write_report
from sacnn.study.report.results import collect
from sacnn.study.worker import run_trial
from sacnn.train import loop, stopping
from sacnn.train.console import say


class Sweep:
    """An experiment's trials in a work folder, which other experiments may share."""

    def __init__(self, plan: Plan, workdir: Path, data_root: Path | None) -> None:
        _check_values(plan)
        if data_root and not data_root.is_dir():
            raise InputError(f"--data_root: there is no folder {data_root}.")
        if workdir.is_file() or (workdir / "dataset.json").exists():
            raise InputError(f"{workdir} is a file or a single run. Choose another --workdir.")
        self.plan, self.workdir, self.data_root = plan, workdir.absolute(), data_root
        self.home = self.workdir / "trials"

    def dry_run(self) -> None:
        """Lists the trials. It reads their data, but downloads and writes nothing."""
        _leave_accelerators()
        self._locate(download=False)
        faults = []
        for trial in self.plan.trials:
            state, reason = status(trial)
            try:
                sources.register_parts(trial)
                loop.check(from_settings(trial.settings))
            except InputError as error:
                state, reason = Status.FAILED, str(error)
                faults.append(reason)
            name = f"{trial.settings['data.name']}, seed {trial.settings['seed']}"
            parts = getattr(trial.folder, "name", name), self.plan.label(trial), reason
            say(state, ": ".join(filter(None, parts)))
        if faults:
            raise IncompleteError(f"Some trials cannot start. {faults[0]}")

    def run(self, workers: int | None = None, scheduler: str | None = None) -> None:
        """Trains and measures what is missing, failed trials included, and reports."""
        has_dask = importlib.util.find_spec("distributed") is not None
        if (scheduler or (workers or 1) > 1) and not has_dask:
            raise InputError("--workers and --scheduler need Dask: pip install '.[cluster]'.")
        if not has_dask:
            workers = 1
        if workers != 1:
            _leave_accelerators()
        self._locate(download=True)
        if waiting := _waiting(self.plan.trials):
            start = time.monotonic()
            with _carrying_out(waiting, len(self.plan.trials), workers, scheduler) as ended:
                for count, trial in enumerate(ended, 1):
                    state, reason = status(trial)
                    clock = datetime.timedelta(seconds=round(time.monotonic() - start))
                    line = f"{count}/{len(waiting)} at {clock}, {getattr(trial.folder, 'name', '')}"
                    say(state.capitalize(), f"{line}: {reason}" if reason else line)
        self._report()

    def report(self) -> None:
        """Draws the report from whatever has finished."""
        if not self.home.is_dir():
            raise InputError(f"{self.workdir} holds no trials. Give the sweep's --workdir.")
        _leave_accelerators()
        self._locate(download=False, anywhere=True)
        self._report()

    def _locate(self, download: bool, anywhere: bool = False) -> None:
        say("Experiment", self.plan.experiment.title)
        sources.locate(self.plan.trials, self.home, self.data_root, download)
        if anywhere:
            sources.locate_without_data(self.plan.trials, self.home)
        counts = collections.Counter(status(trial)[0] for trial in self.plan.trials)
        states = ", ".join(f"{count} {state}" for state, count in counts.items())
        say("Trials", f"{states}; in {self.home}")
        for problem in dict.fromkeys(filter(None, (t.problem for t in self.plan.trials))):
            say("No data", problem)

    def _report(self) -> None:
        results = collect(self.plan)
        say("Report", str(write_report(results, self.workdir / "reports" / results.name)))
        if results.faults:
            more = len(results.faults) - 1
            others = f" The report marks {more} more such reason{'s' * (more > 1)}." * bool(more)
            raise IncompleteError(f"Some cells lack results. {results.faults[0]}{others}")


def _leave_accelerators() -> None:
    """Reading data can start JAX, which would take a TPU or most of a GPU from the trials."""
    jax.config.update("jax_platforms", "cpu")


def _check_values(plan: Plan) -> None:
    """A slip in what to read must not come to light only after the training."""
    for panel, cells in plan.panels:
        for value in dict.fromkeys(cell.value for cell in cells):
            if isinstance(value, Measure):
                choose("A measure", value.name, MEASURES)
                if bool(value.levels) != (value.name in AT_LEVELS):
                    takes = "takes no" if value.levels else "needs"
                    raise InputError(f"The measure {value.name} {takes} levels.")
            else:
                check_value(value)
        kinds = {is_series(cell.value) for cell in cells}
        if len(kinds) > 1:
            raise InputError(f'"{panel.title}" mixes series and single numbers. Use two panels.')
        if True in kinds and len(panel.columns) > 1:
            raise InputError(f'"{panel.title}" reads a series, so it can have only rows.')


def _waiting(trials: Sequence[Trial]) -> list[Trial]:
    """The unfinished trials, one for each folder: donors first, then by their data and seed.

    So a worker seldom reads data twice, and a later seed finds its program compiled. Tables
    tend to list their costliest cells last; those go first, so that the workers end together.
    """
    distinct: dict[Path, Trial] = {}
    for trial in trials:
        if trial.folder:
            distinct.setdefault(trial.folder, trial).add_measures(*trial.measures)
    waiting = [trial for trial in distinct.values() if status(trial)[0] is not Status.FINISHED]
    names = [*dict.fromkeys(trial.settings["data.name"] for trial in waiting)]

    def place(trial: Trial) -> tuple:
        # One that was started before may be what brought this process down.
        was_started = bool(trial.folder and trial.folder.exists())
        data, seed = trial.settings["data.name"], trial.settings["seed"]
        return _depth(trial), was_started, names.index(data), seed

    waiting.reverse()
    return sorted(waiting, key=place)


def _depth(trial: Trial) -> int:
    return 1 + _depth(trial.donor) if trial.donor else 0


@contextlib.contextmanager
def _carrying_out(
    trials: list[Trial], planned: int, workers: int | None, scheduler: str | None
) -> Iterator[Iterator[Trial]]:
    """Gives the trials as they end. Even a lone one gets a worker, which may die in its stead."""
    if workers == 1:
        yield _in_turn(trials)
        return

    from sacnn.study import cluster

    connection: contextlib.AbstractContextManager
    if scheduler:
        connection = cluster.connect(scheduler)
    else:
        # By all that were planned, so that a resumed trial gets as many cores as it had.
        parts = shares.divide(*shares.find_devices(), workers, planned)
        connection = cluster.local_cluster(parts[: len(trials)])
    with stopping.catching(stopping.interrupt), connection as client:
        count = len(client.nthreads()) or "waiting for the first"
        say("Workers", f"{count}, with the scheduler {client.scheduler.address}")
        with contextlib.closing(cluster.run_trials(client, trials)) as ended:
            yield ended


def _in_turn(trials: list[Trial]) -> Iterator[Trial]:
    for trial in trials:
        run_trial(trial)
        yield trial
