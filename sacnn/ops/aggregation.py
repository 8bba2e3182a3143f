"""Aggregate, then mix: the form of every convolution that gives an edge k weights.

    z_ik = Σ_j w_jik x_j        the moments of i's neighbourhood
    y_i  = Σ_k z_ik V_k

Letters in shapes: b examples, n table rows, m cells in a row, k weights, c input channels,
o output channels.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph import Neighbourhoods, Table
from sacnn.ops.neighbours import gather_neighbours, to_rows, to_vertices
from sacnn.ops.tiling import map_tiles, rows_per_tile


def matmul(left: jax.Array, right: jax.Array, precision: Any) -> jax.Array:
    """For products in which `einsum` would choose a layout that is many times slower."""
    return jnp.matmul(left.astype(right.dtype), right, precision=precision)


def moments(weights: jax.Array, neighbours: jax.Array, precision: Any) -> jax.Array:
    """[k, b or 1, n, m] and [b, n, m, c] -> [b, n, k, c]."""
    return matmul(jnp.moveaxis(weights, 0, 2), neighbours, precision)


def mix(moments: jax.Array, coefficients: jax.Array, precision: Any) -> jax.Array:
    """[..., k, c] and [k, c, o] -> [..., o]."""
    return matmul(lax.collapse(moments, -2), lax.collapse(coefficients, 0, 2), precision)


def aggregate_and_mix(
    tables: Neighbourhoods,
    x: jax.Array,
    weigh: Callable[[jax.Array, jax.Array], jax.Array],
    coefficients: jax.Array,
    precision: Any,
) -> jax.Array:
    """x [b, vertices, c] -> y [b, vertices, o], a few examples at a time.

    Args:
      weigh: (neighbours [b, n, m, c], each row's own x [b, n, c]) -> weights [k, b or 1, n, m].
    """

    @jax.checkpoint
    def tile(x: jax.Array) -> jax.Array:
        neighbours = gather_neighbours(tables, x)
        found = moments(weigh(neighbours, to_rows(x, tables.incoming)), neighbours, precision)
        return to_vertices(mix(found, coefficients.astype(x.dtype), precision), tables.incoming)

    (rows, width), (order, *channels) = tables.incoming.indices.shape, coefficients.shape
    return map_tiles(tile, x, max(rows_per_tile(width, order, max(channels)) // rows, 1), axis=0)


def to_mean(sums: jax.Array, incoming: Table, counted: jax.Array) -> jax.Array:
    """Divides sums [b, vertices, o] by how many of each vertex's cells [n, m] are `counted`."""
    counts = to_vertices(counted.sum(1, dtype=jnp.float32)[None, :, None], incoming)
    return (sums / jnp.maximum(counts, 1)).astype(sums.dtype)
