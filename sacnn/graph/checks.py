"""Checks of a caller's arguments, which name the one that is wrong."""

import operator
from typing import Any

import jax
import numpy as np

from sacnn.errors import InputError


def check_count(name: str, value: Any, most: int, least: int = 1) -> int:
    """`value` as a Python integer, whose products cannot overflow."""
    _check_not_traced(name, value)
    try:
        count = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        count = None
    if count is None or not least <= count <= most:
        got = repr(value) if isinstance(value, str) else value
        raise InputError(f"{name} must be a whole number from {least} to {most:,}; got {got}.")
    return count


def per_axis(name: str, value: Any, rank: int | None = None) -> tuple[int, ...]:
    """A positive size for each of `rank` axes, or of any number. A single size serves them all."""
    sizes = np.array(value, object)
    sizes = sizes.repeat(rank or 1) if sizes.ndim == 0 else sizes
    if sizes.ndim != 1 or not sizes.size or rank not in (None, sizes.size):
        axes = "each axis" if rank is None else f"each of {rank} axes"
        raise InputError(f"{name} must have one size for {axes}; got {value}.")
    return tuple(check_count(f"Each size in {name}", size, 2**31 - 1) for size in sizes)


def real_array(name: str, values: Any) -> np.ndarray:
    """`values` on the host, in their own type."""
    _check_not_traced(name, values)
    try:
        array = np.asarray(values)
    except ValueError:
        got = "rows of unequal length" if isinstance(values, list) else type(values).__name__
        raise InputError(f"{name} must be one array; got {got}.") from None
    if not np.can_cast(array.dtype, np.float64):
        got = array.dtype if array.ndim else type(values).__name__
        raise InputError(f"{name} must be real numbers, in an array or a list; got {got}.")
    return array


def _check_not_traced(name: str, value: Any) -> None:
    if isinstance(value, jax.core.Tracer):
        raise InputError(f"{name} cannot be traced. Build a graph outside jit, vmap and grad.")
