"""Times compiled functions side by side."""

import dataclasses
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax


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
    """Runs each (function, arguments) once a round, so that drift in speed hits all alike."""
    programs, timings = {}, {}
    for name, (function, arguments) in calls.items():
        start = time.perf_counter()
        programs[name] = jax.jit(function).lower(*arguments).compile()
        compile_seconds = time.perf_counter() - start
        memory: Any = programs[name].memory_analysis()
        result = jax.block_until_ready(programs[name](*arguments))
        timings[name] = Timing(0, compile_seconds, memory.temp_size_in_bytes / 1e6, result)

    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, (_, arguments) in calls.items():
            start = time.perf_counter()
            jax.block_until_ready(programs[name](*arguments))
            seconds[name].append(time.perf_counter() - start)
    for name, timing in timings.items():
        timing.milliseconds = 1e3 * statistics.median(seconds[name])
    return timings
