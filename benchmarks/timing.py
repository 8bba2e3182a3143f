"""Times compiled functions side by side."""

import dataclasses
import functools
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np


@dataclasses.dataclass
class Timing:
    """One function's median time, compile time, temporary memory and result."""

    milliseconds: float
    compile_seconds: float
    megabytes: float
    result: Any


def time_interleaved(
    calls: Mapping[str, tuple[Callable[..., Any], tuple]], rounds: int
) -> dict[str, Timing]:
    """Compiles and times each (function, arguments)."""
    programs, timings = {}, {}
    for name, (function, arguments) in calls.items():
        start = time.perf_counter()
        programs[name] = jax.jit(function).lower(*arguments).compile()
        compile_seconds = time.perf_counter() - start
        memory: Any = programs[name].memory_analysis()
        result = jax.block_until_ready(programs[name](*arguments))
        timings[name] = Timing(0, compile_seconds, memory.temp_size_in_bytes / 1e6, result)

    runs = {name: functools.partial(programs[name], *calls[name][1]) for name in calls}
    for name, milliseconds in median_milliseconds(runs, rounds).items():
        timings[name].milliseconds = milliseconds
    return timings


def median_milliseconds(calls: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """Makes each call once a round, so that drift in speed hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            # Untimed, while the threads of the library before it stop spinning.
            jax.block_until_ready(call())
            start = time.perf_counter()
            jax.block_until_ready(call())
            seconds[name].append(time.perf_counter() - start)
    return {name: 1e3 * statistics.median(times) for name, times in seconds.items()}


def compile_pass(layer: Any, *arrays: Any) -> Callable[[], Any]:
    """From (params, x, dy, *graph), a call that gives y and the gradients of params and x."""

    @jax.jit
    def forward_and_backward(params: Any, x: jax.Array, dy: jax.Array, *graph: Any) -> Any:
        y, pull_back = jax.vjp(lambda p, x: layer.apply({"params": p}, x, *graph), params, x)
        return y, pull_back(dy)

    return functools.partial(forward_and_backward, *jax.device_put(arrays))


def assert_close(actual: Any, expected: Any) -> None:
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-3 * float(abs(expected).max()))
