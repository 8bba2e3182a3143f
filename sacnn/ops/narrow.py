"""Aggregation with weights that all examples share, for a batch that has few channels.

A first layer on words or columns has one channel, which leaves a tiny matrix product for each
vertex of each example. But with shared weights the examples can stand in for the channels. The
letters in shapes are those of `aggregation.py`.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from sacnn.graph import Table
from sacnn.ops.dtypes import wide
from sacnn.ops.edges import matmul
from sacnn.ops.fusion import apart
from sacnn.ops.neighbours import fetcher, to_vertices
from sacnn.ops.tiling import map_tiles, rows_per_tile

# Estimates. On a CPU and a batch of 64, this wins with one channel and loses with sixteen.
_MAX_CHANNELS = 2
_MIN_EXAMPLES = 8


def is_narrow(x: jax.Array) -> bool:
    return x.shape[-1] <= _MAX_CHANNELS and len(x) >= _MIN_EXAMPLES


@functools.partial(jax.jit, static_argnames="precision")
def convolve_narrow(
    incoming: Table, x: jax.Array, weights: jax.Array, coefficients: jax.Array, precision: Any
) -> jax.Array:
    """x [b, vertices, c], weights [k, n, m] and coefficients [k, c, o] -> y [b, vertices, o]."""
    (examples, vertices, channels), (order, rows, width) = x.shape, weights.shape
    # Gathered in the wide type, in which the gradient then adds up a hub's edges.
    signals = x.transpose(1, 2, 0).reshape(1, vertices, -1).astype(wide(x.dtype))
    neighbours = apart(lambda: fetcher(signals)(incoming.indices)[0].astype(x.dtype))

    @jax.checkpoint
    def block(arrays: tuple[jax.Array, jax.Array]) -> jax.Array:
        weights, neighbours = arrays
        found = matmul(weights, neighbours, precision)
        found = found.reshape(-1, order, channels, examples)
        mixing = coefficients.astype(x.dtype)
        return jnp.einsum("nkcb,kco->nbo", found, mixing, precision=precision)

    limit = rows_per_tile(width, order, examples * channels)
    y = map_tiles(block, (weights.swapaxes(0, 1), neighbours), limit, axis=0).reshape(1, rows, -1)
    return to_vertices(y, incoming).reshape(vertices, examples, -1).swapaxes(0, 1)
