"""Lets training save before Ctrl-C, SIGTERM or a closed terminal ends it."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

from jax.experimental import multihost_utils

from sacnn.errors import Interrupted
from sacnn.train import hosts

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# `timeout` and the like send one signal twice: to the process, and to its group.
_ECHO_SECONDS = 1.0


@contextlib.contextmanager
def catching(
    react: Callable[[int], None], signals: tuple[signal.Signals, ...] = SIGNALS
) -> Iterator[None]:
    """Calls `react` on the first signal. A later one ends the process at once."""
    first: list[float] = []

    def handle(number: int, _: object) -> None:
        if not first:
            first.append(time.monotonic())
            react(number)
        elif time.monotonic() > first[0] + _ECHO_SECONDS:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    # What `nohup` ignores, or the caller handles, is left so. Only the main thread gets signals.
    defaults = signal.SIG_DFL, signal.default_int_handler
    is_main = threading.current_thread() is threading.main_thread()
    with contextlib.ExitStack() as restore:
        for number in signals:
            if is_main and signal.getsignal(number) in defaults:
                restore.callback(signal.signal, number, signal.signal(number, handle))
        yield


def interrupt(number: int) -> NoReturn:
    raise Interrupted(number)


class Stop:
    """Whether training has been asked to stop, which it does between steps."""

    def __init__(self) -> None:
        self.signal = 0
        self.is_over = threading.Event()

    def is_due(self, step: int) -> bool:
        """Every host must ask after every step. They all get their yes at the same one."""
        if not hosts.is_alone() and multihost_utils.reached_preemption_sync_point(step):
            self.signal = signal.SIGTERM
        return bool(self.signal)

    def request(self, number: int) -> None:
        self.signal = number

    @contextlib.contextmanager
    def printing(self) -> Iterator[None]:
        """The same signal may have ended `tee`, or the terminal. That must not prevent the save."""
        try:
            yield
        except OSError:
            if not self.signal:
                raise


_current: list[Stop] = []


@contextlib.contextmanager
def deferred() -> Iterator[Stop]:
    """Holds a signal back until the block ends, and then raises `Interrupted`."""
    stop = Stop()
    if hosts.is_alone():
        handlers = catching(stop.request)
    else:  # JAX has taken SIGTERM, and tells the other hosts of it.
        others = signal.SIGINT, signal.SIGHUP
        handlers = catching(lambda _: signal.raise_signal(signal.SIGTERM), others)
    _current.append(stop)
    try:
        with handlers:
            yield stop
    finally:
        _current.remove(stop)
        stop.is_over.set()
    if stop.signal:
        interrupt(stop.signal)


def stop_and_wait() -> None:
    """Has any training in another thread of this process save and stop."""
    for stop in [*_current]:
        stop.request(signal.SIGTERM)
        stop.is_over.wait()
