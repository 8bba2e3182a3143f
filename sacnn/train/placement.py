"""Data parallelism: each device has all the weights, and a share of each batch."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from sacnn.errors import InputError


class Placement:
    """The devices of a run, and the two ways in which arrays lie on them."""

    def __init__(self, devices: Sequence[Any]) -> None:
        self.mesh = Mesh(np.array(devices), ("batch",))
        self.whole = NamedSharding(self.mesh, PartitionSpec())
        self.divided = NamedSharding(self.mesh, PartitionSpec("batch"))

    @classmethod
    def for_batch(cls, size: int) -> Placement:
        """As many devices as can share this batch equally, and as many from each host."""
        hosts = [jax.local_devices(process) for process in range(jax.process_count())]
        if size % len(hosts):
            raise InputError(
                f"{len(hosts)} processes cannot share a batch of {size}. Change train.batch_size."
            )
        each = max(n for n in range(1, min(map(len, hosts)) + 1) if size % (n * len(hosts)) == 0)
        return cls([device for devices in hosts for device in devices[:each]])

    @classmethod
    def single(cls) -> Placement:
        return cls(jax.local_devices()[:1])

    def copy(self, arrays: Any) -> Any:
        """Arrays that every host has, on each device."""
        return _place(arrays, self.whole)

    def divide(self, batch: Any) -> Any:
        """Arrays [examples, ...] that every host has, shared out between the devices."""
        # A compiled function moves NumPy arrays to one device much sooner than `device_put` does.
        return batch if self.mesh.size == 1 else _place(batch, self.divided)


def _place(arrays: Any, sharding: NamedSharding) -> Any:
    if sharding.is_fully_addressable:
        return jax.device_put(arrays, sharding)
    # `device_put` would send the arrays round, to check that the hosts agree.
    return jax.tree.map(
        lambda a: jax.make_array_from_process_local_data(sharding, a, a.shape),
        jax.device_get(arrays),
    )
