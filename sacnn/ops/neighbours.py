"""Moves values between vertices and the rows of a neighbour table."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from sacnn.graph import Graph, Neighbourhoods, Table
from sacnn.graph.tables import PADDING
from sacnn.ops.dtypes import wide
from sacnn.ops.fusion import apart

_UNROLLED_CELLS = 32


def take_rows(rows: jax.Array, indices: jax.Array) -> jax.Array:
    """`rows[indices]` without the checks, for indices that are known to be in range."""
    return jnp.asarray(rows).at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def fetcher(values: jax.Array) -> Callable[[jax.Array], jax.Array]:
    """Makes the function from indices [...] to `values[:, indices]`, with zeros for padding.

    Args:
      values: [examples, vertices, channels].
    """
    examples, vertices, channels = values.shape
    # One flat gather copies whole rows; gathering along an inner axis adds a transposition.
    rows = jnp.pad(values, ((0, 0), (1, 0), (0, 0))).reshape(-1, channels)
    first_vertex = jnp.arange(examples) * (vertices + 1) + 1  # Index -1 lands on the zeros.

    def fetch(indices: jax.Array) -> jax.Array:
        flat = first_vertex.reshape(-1, *[1] * indices.ndim) + indices[None]
        return take_rows(rows, flat)

    return fetch


def to_cells(values: jax.Array, graph: Graph) -> jax.Array:
    """[edges, ...] -> [rows, width, ...]: as in the incoming table, with zeros for padding."""
    cells = graph.table_edges
    if not len(values):
        return jnp.zeros_like(values, shape=cells.shape + values.shape[1:])
    used = (cells != PADDING).reshape(*cells.shape, *[1] * (values.ndim - 1))
    return jnp.where(used, take_rows(values, jnp.maximum(cells, 0)), values.dtype.type(0))


def to_rows(values: jax.Array, table: Table) -> jax.Array:
    """[examples, vertices, channels] -> [examples, rows, channels]: each row's owner's values."""
    if not table.hubs.size:
        return values
    # Widened for the gradient's sake, which adds up a hub's rows.
    widened = values.astype(wide(values.dtype))
    return jnp.concatenate([widened, fetcher(widened)(table.hubs)], 1).astype(values.dtype)


def to_vertices(values: jax.Array, table: Table) -> jax.Array:
    """[examples, rows, channels] -> [examples, vertices, channels]: sums each vertex's rows."""
    if not table.hubs.size:
        return values
    first, more = jnp.split(
        values.astype(wide(values.dtype)), [values.shape[1] - len(table.hubs)], axis=1
    )
    return add_to_vertices(first, table.hubs, more).astype(values.dtype)


@functools.partial(jax.vmap, in_axes=(0, None, 0))
def add_to_vertices(sums: jax.Array, vertices: jax.Array, more: jax.Array) -> jax.Array:
    """Adds more [examples, ..., c] to sums [examples, any, c] at vertices [...], if not padding."""
    return sums.at[vertices].add(more.astype(sums.dtype), mode="drop", wrap_negative_indices=False)


@jax.jit
def sum_cells(values: jax.Array, table: Table, weights: ArrayLike = 1) -> jax.Array:
    """For each vertex, the sum of the values that its cells name.

    Args:
      values: [examples, any, channels], and the result is [examples, vertices, channels].
      weights: [rows, width] for a weighted sum.
    """
    (examples, items, channels), used = values.shape, table.indices != PADDING
    # An unused cell reads its row's first value again, with no weight: that is cheaper than a mask.
    indices = jnp.maximum(jnp.where(used, table.indices, table.indices[:, :1]), 0)
    weights = jnp.where(used, weights, 0).astype(wide(values.dtype))
    flat, starts = lax.collapse(values, 0, 2), items * jnp.arange(examples)[:, None]

    def add_column(total: jax.Array, column: tuple) -> tuple[jax.Array, None]:
        indices, weights = column
        return total + weights[None, :, None] * take_rows(flat, starts + indices[None]), None

    def add_up(rows: slice) -> jax.Array:
        """XLA fuses an unrolled sum of gathers into one pass, so long as nothing slices it."""
        shape = examples, len(used[rows]), channels

        def total() -> jax.Array:
            zeros = jnp.zeros_like(flat, weights.dtype, shape=shape)  # Typed for `shard_map`.
            columns = indices[rows].T, weights[rows].T
            return lax.scan(add_column, zeros, columns, unroll=_UNROLLED_CELLS)[0]

        return apart(total)

    vertices = len(indices) - len(table.hubs)
    sums = add_up(slice(vertices))
    if table.hubs.size:
        sums = add_to_vertices(sums, table.hubs, add_up(slice(vertices, None)))
    return sums.astype(values.dtype)


@jax.custom_vjp
def gather_neighbours(tables: Neighbourhoods, x: jax.Array) -> jax.Array:
    """[examples, vertices, channels] -> [examples, rows, width, channels]: each cell's sender's.

    Its gradient gathers through the outgoing table, where JAX's own would scatter.
    """
    return fetcher(x)(tables.incoming.indices)


gather_neighbours.defvjp(
    lambda tables, x: (gather_neighbours(tables, x), tables.outgoing),
    lambda outgoing, dy: (None, sum_cells(lax.collapse(dy, 1, 3), outgoing)),
)
