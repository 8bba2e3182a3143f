"""Times calls side by side."""

import math
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax

Call = Callable[[], Any]

# One timing on an accelerator queues calls for about this long, so that its one wait is lost in it.
_QUEUE_SECONDS = 0.02
# A call that takes longer is not disturbed by what ran before it.
_LONG_SECONDS = 0.1


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def median_milliseconds(calls: Mapping[str, Call], rounds: int) -> dict[str, float]:
    """Times each warm call once a round, so that drift in speed hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time_ = _seconds(call)
            if time_ < _LONG_SECONDS:  # Again, now that the last library's threads have stopped.
                time_ = _seconds(call, math.ceil(_QUEUE_SECONDS / time_) if on_accelerator() else 1)
            seconds[name].append(time_)
    return {name: 1e3 * statistics.median(times) for name, times in seconds.items()}


def _seconds(call: Call, count: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(count - 1):
        call()
    finish(call())
    return (time.perf_counter() - start) / count


def finish(result: Any) -> Any:
    """Waits for what JAX or torch has queued."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return jax.block_until_ready(result)
