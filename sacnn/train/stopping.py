"""Lets training save before Ctrl-C, SIGTERM or a closed terminal ends it."""

import contextlib
import contextvars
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


@contextlib.contextmanager
def held() -> Iterator[None]:
    """Puts signals off until the block ends. Processes that start in it never get Ctrl-C."""
    noted: list[int] = []
    with contextlib.ExitStack() as restore:
        for number in SIGNALS:
            before = signal.signal(number, lambda number, _: noted.append(number))
            restore.callback(signal.signal, number, before)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    if noted:
        signal.raise_signal(noted[0])


class Stop:
    """Whether training has been asked to stop, which it does between steps.

    Attributes:
      unsaved: is held while training has work to lose.
    """

    def __init__(self) -> None:
        self.signal = 0
        self.unsaved = threading.Lock()

    def is_due(self, step: int) -> bool:
        """Every host must ask after every step. They all get their yes at the same one."""
        if not hosts.is_alone() and multihost_utils.reached_preemption_sync_point(step):
            self.signal = signal.SIGTERM
        return bool(self.signal)

    def request(self, number: int) -> None:
        self.signal = number

    def request_and_wait(self) -> None:
        """From another thread. Training that has not begun will take no step."""
        self.request(signal.SIGTERM)
        with self.unsaved:
            pass

    @contextlib.contextmanager
    def printing(self) -> Iterator[None]:
        """Output that has been closed, as by `| head` or with the terminal, is a request too."""
        try:
            yield
        except OSError as error:
            if not (self.signal or isinstance(error, BrokenPipeError)):
                raise
            self.request(self.signal or signal.SIGPIPE)


obeyed: contextvars.ContextVar[Stop | None] = contextvars.ContextVar("obeyed", default=None)
"""The `Stop` of training in this context, for a caller that cannot reach it with a signal."""


@contextlib.contextmanager
def deferred() -> Iterator[Stop]:
    """Holds a signal back until the block ends, and then raises `Interrupted`."""
    stop = obeyed.get() or Stop()
    if hosts.is_alone():
        handlers = catching(stop.request)
    else:  # JAX has taken SIGTERM, and tells the other hosts of it.
        others = signal.SIGINT, signal.SIGHUP
        handlers = catching(lambda _: signal.raise_signal(signal.SIGTERM), others)
    with stop.unsaved:
        if stop.signal:
            interrupt(stop.signal)
        with handlers, stop.printing():
            yield stop
    if stop.signal:
        interrupt(stop.signal)
