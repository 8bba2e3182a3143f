"""Takes an experiment from its file to its report."""

import collections
import importlib.util
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax

from sacnn.errors import IncompleteError, InputError, choose
from sacnn.study import shares, sources
from sacnn.study.experiment import Measure
from sacnn.study.measures import AT_LEVELS, MEASURES
from sacnn.study.outcomes import Status, check_value, is_series, status
from sacnn.study.plan import Plan, Trial
from sacnn.study.report import write_report
from sacnn.study.report.results import collect
from sacnn.study.worker import run_trial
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
        for trial in self.plan.trials:
            state, reason = status(trial)
            name = f"{trial.settings['data.name']}, seed {trial.settings['seed']}"
            label = self.plan.label(trial)
            say(
                state, ": ".join(filter(None, [getattr(trial.folder, "name", name), label, reason]))
            )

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
            for count, trial in enumerate(_carry_out(waiting, workers, scheduler), 1):
                state, reason = status(trial)
                clock = time.strftime("%H:%M:%S", time.gmtime(time.monotonic() - start))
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
            if is_series(value) and len(panel.columns) > 1:
                raise InputError(f'"{panel.title}" reads a series, so it can have only rows.')


def _waiting(trials: Sequence[Trial]) -> list[Trial]:
    """The unfinished trials, one for each folder: donors first, then by their data and seed.

    So a worker seldom reads data twice, and a later seed finds its program compiled. Tables
    tend to list their costliest cells last; those go first, so that the workers end together.
    """
    distinct: dict[Path, Trial] = {}
    for trial in trials:
        if trial.folder:
            first = distinct.setdefault(trial.folder, trial)
            first.measures += [m for m in trial.measures if m not in first.measures]
    waiting = [trial for trial in distinct.values() if status(trial)[0] is not Status.FINISHED]
    names = [*dict.fromkeys(trial.settings["data.name"] for trial in waiting)]
    waiting.reverse()
    return sorted(
        waiting,
        key=lambda t: (_depth(t), names.index(t.settings["data.name"]), t.settings["seed"]),
    )


def _depth(trial: Trial) -> int:
    return 1 + _depth(trial.donor) if trial.donor else 0


def _carry_out(trials: list[Trial], workers: int | None, scheduler: str | None) -> Iterator[Trial]:
    """Yields each trial as it ends. With one worker they run here, in turn."""
    parts = []
    if not scheduler and workers != 1:
        platform, chips = shares.find_devices()
        parts = shares.divide(platform, chips, workers, len(trials))
        if platform == "cpu" and len(parts) == 1:
            parts = []
    if scheduler or parts:
        from sacnn.study import cluster

        with cluster.connect(scheduler) if scheduler else cluster.local_cluster(parts) as client:
            say(
                "Workers",
                f"{len(client.nthreads())}, with the scheduler {client.scheduler.address}",
            )
            yield from cluster.run_trials(client, trials)
    else:
        for trial in trials:
            run_trial(trial)
            yield trial
