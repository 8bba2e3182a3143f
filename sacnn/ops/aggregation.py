"""Aggregate, then mix: the form of every convolution that gives an edge k weights.

    z_ik = Σ_j w_jik x_j        the moments of i's neighbourhood
    y_i  = Σ_k z_ik V_k

Letters in shapes: b examples, n table rows, m cells in a row, k weights, c input channels,
o output channels.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph import Neighbourhoods, Table
from sacnn.ops.edges import matmul, mix, sum_over_basis, sum_over_cells
from sacnn.ops.neighbours import gather_neighbours, to_rows, to_vertices
from sacnn.ops.tiling import map_tiles, rows_per_tile


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _moments(weights: jax.Array, neighbours: jax.Array, precision: Any) -> jax.Array:
    """[k, b·n, m] and [b·n, m, c] -> [b·n, k, c]."""
    return sum_over_cells(weights, neighbours, precision)


def _backward(precision: Any, saved: tuple, dz: jax.Array) -> tuple[jax.Array, jax.Array]:
    """On a CPU, JAX's own gradient of the neighbours takes as long as all the rest."""
    weights, neighbours = saved
    d_weights = matmul(dz, neighbours.mT, precision).swapaxes(0, 1)
    d_neighbours = sum_over_basis(weights, dz, precision)
    return d_weights.astype(weights.dtype), d_neighbours.astype(neighbours.dtype)


_moments.defvjp(lambda w, x, precision: (_moments(w, x, precision), (w, x)), _backward)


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
        weights = weigh(neighbours, to_rows(x, tables.incoming))
        weights = jnp.broadcast_to(weights, (order, len(x), rows, width))
        found = _moments(lax.collapse(weights, 1, 3), lax.collapse(neighbours, 0, 2), precision)
        found = found.reshape(len(x), rows, *found.shape[1:])
        return to_vertices(mix(found, coefficients.astype(x.dtype), precision), tables.incoming)

    (rows, width), (order, *channels) = tables.incoming.indices.shape, coefficients.shape
    return map_tiles(tile, x, max(rows_per_tile(width, order, max(channels)) // rows, 1), axis=0)


def to_mean(sums: jax.Array, incoming: Table, counted: jax.Array) -> jax.Array:
    """Divides sums [b, vertices, o] by how many of each vertex's cells [n, m] are `counted`."""
    counts = to_vertices(counted.sum(1, dtype=jnp.float32)[None, :, None], incoming)
    return (sums / jnp.maximum(counts, 1)).astype(sums.dtype)
