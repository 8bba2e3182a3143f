"""Cuts work into tiles, so that what is computed for each edge stays in cache."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph.tables import PADDING

# Values held for one tile. The CPU's figure is measured; an accelerator's only bounds memory.
CPU_TILE = 2**20
ACCELERATOR_TILE = 2**27


def rows_per_tile(width: int, order: int, channels: int) -> int:
    """How many table rows to work on at once, counted over all the examples in a tile."""
    budget = CPU_TILE if jax.default_backend() == "cpu" else ACCELERATOR_TILE
    return max(budget // (max(width, order) * channels + width * order), 1)


def scan_tiles(
    step: Callable[[Any, Any], tuple[Any, Any]], carry: Any, arrays: Any, limit: int, axis: int
) -> tuple[Any, Any]:
    """Like `lax.scan`, but each step takes and gives up to `limit` entries along `axis`.

    The last tile is filled up with zeros, or with `PADDING` in arrays of indices.
    """
    length = jax.tree.leaves(arrays)[0].shape[axis]
    if length <= limit:
        return step(carry, arrays)
    fewest = -(-length // limit)
    # Tiles that come out even spare a copy of every array, and work on nothing.
    count = next((n for n in range(fewest, 2 * fewest) if length % n == 0), fewest)
    size = -(-length // count)

    def cut(array: jax.Array) -> jax.Array:
        fill = PADDING if jnp.issubdtype(array.dtype, jnp.integer) else 0
        widths = [(0, (count * size - length) * (a == axis)) for a in range(array.ndim)]
        array = jnp.pad(array, widths, constant_values=fill)
        tiled = array.reshape(*array.shape[:axis], count, size, *array.shape[axis + 1 :])
        return jnp.moveaxis(tiled, axis, 0)

    def join(tiled: jax.Array) -> jax.Array:
        array = lax.collapse(jnp.moveaxis(tiled, 0, axis), axis, axis + 2)
        return lax.slice_in_dim(array, 0, length, axis=axis)

    carry, results = lax.scan(step, carry, jax.tree.map(cut, arrays))
    return carry, jax.tree.map(join, results)


def map_tiles(function: Callable[[Any], Any], arrays: Any, limit: int, axis: int) -> Any:
    """`scan_tiles` with nothing carried from tile to tile."""
    return scan_tiles(lambda _, tile: (None, function(tile)), None, arrays, limit, axis)[1]
