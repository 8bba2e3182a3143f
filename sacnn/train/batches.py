"""Training batches, as a pure function of the seed and the step."""

import functools
from typing import Any

import jax
import numpy as np

from sacnn.data import Split
from sacnn.train.placement import Placement


class Batches:
    """Each epoch visits the examples in a new order, and leaves out the odd few at its end.

    Data that fits is kept on each device in its own type, and is gathered there.
    Otherwise the same batches are gathered on the host, as they are for sparse inputs and for
    windows on a series, which are much smaller there.
    """

    def __init__(self, split: Split, size: int, key: jax.Array, placement: Placement) -> None:
        self.size = size
        self.steps_per_epoch = split.size // self.size
        is_plain = isinstance(split.inputs, np.ndarray) and split.inputs.flags.c_contiguous
        self.on_device = is_plain and fits_on_device(sum(a.nbytes for a in jax.tree.leaves(split)))
        self._split = placement.copy(split) if self.on_device else split
        self._key, self._placement = key, placement
        self._epoch = -1
        self._order: Any = None

    def feed(self, step: int) -> tuple[Split, Any]:
        """What `take` needs: the data and the epoch's order, or else just the batch."""
        epoch, position = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            order = np.asarray(_shuffle(self._key, epoch, self._split.size, self.size))
            self._epoch = epoch
            self._order = self._placement.copy(order) if self.on_device else order
        if self.on_device:
            return self._split, self._order
        return self._placement.divide(self._split.batch(self._order[position])), None

    def take(self, feed: tuple[Split, Any], step: Any) -> Split:
        """The batch. It is gathered inside the compiled step, which saves a second dispatch."""
        split, order = feed
        if order is None:
            return split
        batch = split.batch(order[step % self.steps_per_epoch])
        batch = jax.lax.with_sharding_constraint(batch, self._placement.divided)
        return jax.lax.optimization_barrier(batch)  # Or XLA would gather anew for each use.


def fits_on_device(size: int) -> bool:
    """Whether this many bytes leave most of the device's memory for training."""
    statistics = jax.local_devices()[0].memory_stats()  # A CPU has none: its memory is the host's.
    return not statistics or size <= statistics.get("bytes_limit", 0) // 3


@functools.partial(jax.jit, static_argnames=("examples", "batch_size"))
def _shuffle(key: jax.Array, epoch: int, examples: int, batch_size: int) -> jax.Array:
    order = jax.random.permutation(jax.random.fold_in(key, epoch), examples)
    return order[: examples - examples % batch_size].reshape(-1, batch_size)
