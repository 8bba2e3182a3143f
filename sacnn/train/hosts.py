"""One run on several hosts. They all compute, and only the first touches the run folder."""

import pickle
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from sacnn.errors import InputError


def join(coordinator: str, processes: int | None, process: int | None) -> None:
    """Waits for the other hosts. With `auto`, JAX asks Slurm, MPI or the TPU runtime for them."""
    if coordinator == "auto":
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(
                "--coordinator=auto found no Slurm, MPI or TPU job. Give HOST:PORT, with "
                "--processes and --process."
            ) from error
    else:
        # By default the coordinator would listen on every interface.
        jax.distributed.initialize(
            coordinator,
            processes,
            process,
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator,
        )


def is_alone() -> bool:
    """Asked in this order, so that a process which only hands out work claims no accelerator."""
    return not jax.distributed.is_initialized() or jax.process_count() == 1


def is_writer() -> bool:
    return is_alone() or jax.process_index() == 0


def together[T](function: Callable[..., T], *arguments: Any) -> T:
    """Calls it on every host. If one's input is bad all say so, and none is left waiting."""
    if is_alone():
        return function(*arguments)
    result: Any = None
    complaint = ""
    try:
        result = function(*arguments)
    except (InputError, OSError) as error:
        complaint = f"Process {jax.process_index()}: {error}"
    if complaints := [*filter(None, _exchange(complaint))]:
        raise InputError(complaints[0])
    return result


def from_writer[T](function: Callable[..., T], *arguments: Any) -> T:
    """Calls it on the first host alone, and gives every host its result."""
    if is_alone():
        return function(*arguments)
    return _exchange(together(lambda: function(*arguments) if is_writer() else None))[0]


def require_same(value: Any, subject: str) -> None:
    values = [value] if is_alone() else _exchange(value)
    if others := [process for process, other in enumerate(values) if other != values[0]]:
        raise InputError(f"Processes 0 and {others[0]} differ in their {subject}.")


def _exchange(value: Any) -> list[Any]:
    """Every host's value. What is unpickled comes from this job's own processes."""
    content = np.frombuffer(pickle.dumps(value), np.uint8)
    longest = multihost_utils.process_allgather(np.int32(len(content))).max()
    rows = multihost_utils.process_allgather(np.pad(content, (0, longest - len(content))))
    return [pickle.loads(row.tobytes()) for row in rows]
