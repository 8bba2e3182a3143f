"""Runs trials on Dask, which queues them, and gives a dead worker's trial to another."""

import asyncio
import collections
import contextlib
import logging
import os
import signal
import tempfile
import uuid
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import distributed

from sacnn.errors import InputError, Interrupted, WriteError, describe
from sacnn.study import outcomes
from sacnn.study.plan import Trial
from sacnn.study.security import Security
from sacnn.study.shares import Share
from sacnn.study.worker import run_trial
from sacnn.train import stopping

_LOOPBACK = "127.0.0.1"
# Dask narrates every connection. What goes wrong with a trial is told with that trial.
_QUIET = logging.CRITICAL
# On a worker, for each sweep that it serves.
_stops: dict[str, stopping.Stop] = collections.defaultdict(stopping.Stop)


class Local(distributed.WorkerPlugin):
    """Keeps a worker to its cores, by which XLA also sizes its thread pool; and leaves signals,
    which a terminal sends to every process, to the sweep."""

    def __init__(self, cores: list[int]) -> None:
        self.cores = cores

    def setup(self, worker: distributed.Worker) -> None:
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, self.cores)
        for number in stopping.SIGNALS:
            signal.signal(number, signal.SIG_IGN)


@contextlib.contextmanager
def local_cluster(shares: Sequence[Share]) -> Iterator[distributed.Client]:
    """A worker for each share. A scheduler runs whatever it is sent, so this one listens on
    loopback alone, and asks for a key that no other user of the machine has."""
    logging.getLogger("distributed").setLevel(_QUIET)
    security = Security.temporary()
    common = {
        "host": _LOOPBACK,
        "protocol": "tls://",
        "security": security,
        "dashboard": False,
        "dashboard_address": f"{_LOOPBACK}:0",
    }
    scheduler = {"cls": distributed.Scheduler, "options": {**common, "port": 0}}
    with tempfile.TemporaryDirectory() as scratch:
        # Without a limit of 0, Dask would pause or kill a trial for the memory that it needs.
        each = {**common, "nthreads": 1, "memory_limit": 0, "local_directory": scratch}
        each["silence_logs"] = _QUIET
        workers = {
            number: {
                "cls": distributed.Nanny,
                "options": {**each, "env": share.environment, "plugins": [Local(share.cores)]},
            }
            for number, share in enumerate(shares)
        }
        with contextlib.ExitStack() as stack:
            with stopping.held():  # Dask cannot close a cluster that is half started.
                cluster = stack.enter_context(
                    distributed.SpecCluster(
                        workers, scheduler, security=security, silence_logs=_QUIET
                    )
                )
                client = stack.enter_context(
                    distributed.Client(cluster, security=security, set_as_default=False)
                )
            yield client


def connect(address: str) -> distributed.Client:
    """A client of the user's scheduler. Dask's own configuration gives any TLS keys."""
    logging.getLogger("distributed").setLevel(_QUIET)
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"--scheduler: cannot connect to {address}: {error}") from error


def run_trials(client: distributed.Client, trials: Sequence[Trial]) -> Generator[Trial]:
    """Starts them in about this order, and yields each as it ends. If it is interrupted or closed
    before that, those under way save and stop."""
    sweep = uuid.uuid4().hex
    futures: dict[Trial, Any] = {}
    for place, trial in enumerate(trials):
        earlier = [futures[trial.donor]] if trial.donor in futures else []
        futures[trial] = client.submit(_run, sweep, trial, *earlier, pure=False, priority=-place)
    try:
        yield from _as_they_end(client, futures)
    except KeyboardInterrupt, GeneratorExit, WriteError:
        client.cancel([*futures.values()])  # Dask lets a task that has started run on.
        client.run(_stop, sweep, on_error="ignore")
        raise


def _run(sweep: str, trial: Trial, *_earlier: None) -> None:
    """`_earlier` holds the results of trials that must end first."""
    # On a KeyboardInterrupt, Dask would shut the worker down.
    with stopping.obeyed.set(_stops[sweep]), contextlib.suppress(Interrupted):
        run_trial(trial)


async def _stop(sweep: str) -> None:
    await asyncio.to_thread(_stops[sweep].request_and_wait)


def _as_they_end(client: distributed.Client, futures: dict[Trial, Any]) -> Iterator[Trial]:
    by_key = {future.key: trial for trial, future in futures.items()}
    for future in distributed.as_completed(futures.values(), loop=client.loop):
        trial = by_key[future.key]
        if future.status == "cancelled":
            raise InputError("The scheduler has gone. The same command resumes the sweep.")
        if isinstance(error := future.exception(), distributed.KilledWorker):
            outcomes.record_failure(trial, "Its worker died at every try, perhaps out of memory.")
        elif isinstance(error, WriteError):
            raise error
        elif error:
            outcomes.record_failure(trial, describe(error))
        yield trial
