"""Errors that the command line prints as one message, without a traceback."""

import os
from collections.abc import Mapping
from pathlib import Path


class InputError(ValueError):
    """An option, a file or an argument is wrong, and the user can put it right."""


class UnknownNameError(InputError):
    """An option names something that is not among its choices."""


class WriteError(InputError):
    """A disk is full, or a folder is not ours to write to."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)

    def __str__(self) -> str:
        return "Cannot write {}: {}.".format(*self.args)


class DivergenceError(ArithmeticError):
    """Training has produced a value that is not finite."""


class IncompleteError(RuntimeError):
    """A sweep has done what it could, but some trials failed, cannot start or had no data."""


class Interrupted(KeyboardInterrupt):
    """A signal has ended the work, once what there was to save has been saved."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


def describe(error: BaseException) -> str:
    """One line. An error that is not ours also gets its type."""
    is_ours = isinstance(error, InputError | DivergenceError)
    return " ".join((f"{type(error).__name__}: " * (not is_ours) + str(error)).split())


def is_out_of_memory(error: Exception) -> bool:
    """XLA has one type for all its errors, and starts the message with a code."""
    return isinstance(error, MemoryError) or str(error).startswith("RESOURCE_EXHAUSTED")


def choose[T](option: str, name: str, choices: Mapping[str, T]) -> T:
    """Returns `choices[name]`, or says what `option` can be."""
    if name not in choices:
        raise UnknownNameError(f"{option} must be one of {', '.join(choices)}; got {name!r}.")
    return choices[name]


def local_path(option: str, path: str | os.PathLike[str]) -> Path:
    """A path as the user typed it. `Path` alone would turn gs://bucket into the folder gs:."""
    if "://" in os.fspath(path):
        raise InputError(f"{option} must be on this machine's file system; got {path}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on ~nobody)
