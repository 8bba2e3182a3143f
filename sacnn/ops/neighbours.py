"""Moves values between vertices and the rows of a neighbour table."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph import Table
from sacnn.ops.structures import wide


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
        return rows.at[flat].get(mode="promise_in_bounds", wrap_negative_indices=False)

    return fetch


def cell_fetcher(values: jax.Array) -> Callable[[jax.Array], jax.Array]:
    """`fetcher` for values on edges, [examples, rows, width], which are found by cell number."""
    fetch = fetcher(lax.collapse(values, 1)[..., None])
    return lambda cells: fetch(cells)[..., 0]


def to_rows(values: jax.Array, table: Table) -> jax.Array:
    """[examples, vertices, channels] -> [examples, rows, channels]: each row's owner's values."""
    if table.owners is None:
        return values
    # Widened for the gradient's sake, which adds up a hub's rows.
    return fetcher(values.astype(wide(values.dtype)))(table.owners).astype(values.dtype)


def to_vertices(values: jax.Array, table: Table, vertices: int) -> jax.Array:
    """[examples, rows, channels] -> [examples, vertices, channels]: sums each vertex's rows."""
    if (owners := table.owners) is None:
        return values
    add_rows = jax.vmap(lambda rows: jax.ops.segment_sum(rows, owners, vertices))
    return add_rows(values.astype(wide(values.dtype))).astype(values.dtype)
