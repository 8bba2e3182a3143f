"""Graph shift operators: sparse matrices S, applied as (S x)_i = Σ_j s_ji x_j."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph import Graph, Neighbourhoods, Table
from sacnn.graph.tables import PADDING
from sacnn.ops.neighbours import fetcher, sum_cells, take_rows, to_cells, to_rows, to_vertices

# Unrolled, a shift runs a little sooner but is compiled again for each term.
_MAX_UNROLLED_TERMS = 5


class Shift(NamedTuple):
    """A weight [rows, width] in each cell of the incoming table."""

    tables: Neighbourhoods
    weights: jax.Array

    @classmethod
    def adjacency(cls, graph: Graph, loops: bool = True) -> Shift:
        """The graph as it was given, so without added loops; or without any loops."""
        edges = graph.edges
        left_out = edges.added if loops else edges.senders == edges.receivers
        return cls(graph.tables, to_cells(jnp.where(left_out, 0, edges.weights), graph))

    def __call__(self, x: jax.Array) -> jax.Array:
        """S x, for x [vertices, ...]. Keeping a vertex's values together makes long rows."""
        return _multiply(self, x.reshape(1, len(x), -1)).reshape(x.shape)

    def transposed(self) -> tuple[Table, jax.Array]:
        """Each sender's receivers, and the weights to them."""
        (cells, hubs), (rows, width) = self.tables.outgoing, self.weights.shape
        used, cells = cells != PADDING, jnp.maximum(cells, 0)
        more = self.tables.incoming.hubs
        owners = jnp.concatenate([jnp.arange(rows - len(more), dtype=more.dtype), more])
        receivers = jnp.where(used, take_rows(owners, cells // width), PADDING)
        return Table(receivers, hubs), jnp.where(used, take_rows(self.weights.ravel(), cells), 0)

    def in_degrees(self) -> jax.Array:
        return _row_sums(self.tables.incoming, self.weights)

    def out_degrees(self) -> jax.Array:
        return _row_sums(*self.transposed())

    def normalised(self, degrees: jax.Array) -> Shift:
        """D^-½ S D^-½, where a degree of 0 gives 0."""
        scale = ((degrees > 0) * lax.rsqrt(jnp.where(degrees > 0, degrees, 1)))[None, :, None]
        incoming = self.tables.incoming
        senders, receivers = fetcher(scale)(incoming.indices), to_rows(scale, incoming)
        return self._replace(weights=senders[0, ..., 0] * self.weights * receivers[0])


def recur(
    advance: Callable[[Any, jax.Array, jax.Array], jax.Array], first: jax.Array, count: int
) -> list[jax.Array]:
    """`count` terms from `first`: term k is `advance(k, term k - 2 or zeros, term k - 1)`."""

    def step(pair: tuple[jax.Array, jax.Array], k: Any) -> tuple[tuple, jax.Array]:
        term = advance(k, *pair).astype(first.dtype)
        return (pair[1], term), term

    pair: Any = jnp.zeros_like(first), first
    if count > _MAX_UNROLLED_TERMS:
        return [first, *jnp.unstack(lax.scan(step, pair, jnp.arange(1, count))[1])]
    terms = [first]
    for k in range(1, count):
        pair, term = step(pair, k)
        terms.append(term)
    return terms


def _row_sums(table: Table, weights: jax.Array) -> jax.Array:
    return to_vertices(weights.sum(1)[None, :, None], table)[0, :, 0]


@jax.custom_vjp
def _multiply(shift: Shift, x: jax.Array) -> jax.Array:
    return sum_cells(x, shift.tables.incoming, shift.weights)


def _backward(saved: tuple[Shift, jax.Array], dy: jax.Array) -> tuple[Shift, jax.Array]:
    """dx = Sᵀ dy. Under `jit` the weights' gradient costs nothing unless it is asked for."""
    shift, x = saved
    incoming = shift.tables.incoming
    products = fetcher(x)(incoming.indices) * to_rows(dy, incoming)[:, :, None]
    d_weights = jnp.sum(products, (0, 3), shift.weights.dtype)
    return Shift(None, d_weights), sum_cells(dy, *shift.transposed())  # type: ignore[arg-type]


_multiply.defvjp(lambda shift, x: (_multiply(shift, x), (shift, x)), _backward)
