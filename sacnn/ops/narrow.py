"""The convolution with constant relations, for a batch of signals that have few channels.

A first layer on words or columns has one channel, which leaves `convolve` a tiny matrix product
for each vertex of each example. But constant relations are the same for every example, so here
the examples stand in for the channels. The letters in shapes are those of `convolution.py`.
"""

import functools

import jax
import jax.numpy as jnp

from sacnn.graph import Table
from sacnn.ops.convolution import Filter
from sacnn.ops.neighbours import fetcher, to_vertices
from sacnn.ops.tiling import map_tiles, rows_per_tile

# Estimates. On a CPU and a batch of 64, this wins with one channel and loses with sixteen.
_MAX_CHANNELS = 2
_MIN_EXAMPLES = 8


def is_narrow(filter_: Filter, examples: int) -> bool:
    return filter_.rule is None and filter_.channels <= _MAX_CHANNELS and examples >= _MIN_EXAMPLES


@functools.partial(jax.jit, static_argnames="filter_")
def convolve_narrow(
    filter_: Filter, incoming: Table, x: jax.Array, coefficients: jax.Array, anchors: jax.Array
) -> jax.Array:
    """x [b, vertices, c] -> y [b, vertices, o], with the anchors [n, m] as the relations."""
    examples, vertices, channels = x.shape
    # Gathered in the wide type, in which the gradient then adds up a hub's edges.
    signals = x.transpose(1, 2, 0).reshape(1, vertices, -1).astype(anchors.dtype)
    neighbours = fetcher(signals)(incoming.indices).astype(x.dtype)

    @jax.checkpoint
    def block(rows: tuple[jax.Array, jax.Array]) -> jax.Array:
        moments = filter_.moments(*rows)[0]
        moments = moments.reshape(len(moments), filter_.order, channels, examples)
        return filter_.einsum("nkcb,kco->nbo", moments, coefficients.astype(x.dtype))[None]

    limit = rows_per_tile(anchors.shape[1], filter_.order, examples * channels)
    rows = map_tiles(block, (anchors[None], neighbours), limit, axis=1)
    y = to_vertices(jnp.reshape(rows, (1, len(anchors), -1)), incoming, vertices)
    return y.reshape(vertices, examples, -1).swapaxes(0, 1)
