"""Gives each shape a process. Several compile at once, and then each has the machine to itself.

A process that crashes, or hoards memory, cannot spoil another's measurement.
"""

import contextlib
import importlib
import multiprocessing
import os
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from benchmarks.forms import Measurement, Settings
from sacnn.train.allocator import keep_freed_memory

EVERY_FORM = "every form"


class Case(NamedTuple):
    """`family` names a module with `shapes(settings)` and `builders(shape, settings)`."""

    family: str
    shape: Any

    def blank(self) -> Measurement:
        mark = "" if getattr(self.shape, "tuned_on", True) else " †"
        return Measurement(self.family, f"{self.shape}{mark}")


def load_family(name: str) -> Any:
    return importlib.import_module(f"benchmarks.{name}")


def measure(cases: Sequence[Case], settings: Settings, patience: float) -> Iterator[Measurement]:
    """Allows `patience` seconds for compiling, and as many again for each measurement."""
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(_Worker(case, settings)) for case in cases]
        deadline = time.monotonic() + patience
        for worker in workers:
            worker.receive(deadline - time.monotonic())
        for worker in workers:
            yield worker.measure(patience)


class _Worker(contextlib.AbstractContextManager):
    def __init__(self, case: Case, settings: Settings) -> None:
        context = multiprocessing.get_context("spawn")
        self._measurement = case.blank()
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(case, settings, theirs))
        self._process.start()
        theirs.close()

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def receive(self, seconds: float) -> None:
        try:
            if not self._pipe.poll(max(seconds, 0)):
                raise TimeoutError("It outlasted --patience.")
            self._measurement = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.__exit__()
            self._measurement.failures[EVERY_FORM] = str(error) or "Its process died."

    def measure(self, seconds: float) -> Measurement:
        if EVERY_FORM not in self._measurement.failures:
            with contextlib.suppress(OSError):  # If it has died, `receive` says so.
                self._pipe.send(None)
            self.receive(seconds)
        self.__exit__()
        return self._measurement


def _work(case: Case, settings: Settings, pipe: Connection) -> None:
    keep_freed_memory()  # As `launch.py` does. It helps most the forms that need most memory.
    os.dup2(2, 1)  # Standard output is for the tables.
    measurement = case.blank()
    with measurement.attempting(EVERY_FORM):
        forms = measurement.build(load_family(case.family).builders(case.shape, settings))
        pipe.send(measurement)
        pipe.recv()
        measurement.take(forms, settings)
    pipe.send(measurement)
