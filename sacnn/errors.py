"""Errors that the command line prints as one message, without a traceback."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """An option, a file or an argument is wrong, and the user can put it right."""


class DivergenceError(ArithmeticError):
    """Training has produced a value that is not finite."""


def choose(option: str, name: str, choices: Mapping[str, T]) -> T:
    """Returns `choices[name]`, or says what `option` can be."""
    if name not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}; got {name!r}.")
    return choices[name]
