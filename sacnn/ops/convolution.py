"""The structure-aware convolution over neighbour tables, and its backward pass.

    r_ji = rule(x_j · q_i, a_ji)        the relation of the edge j -> i, where q_i = M x_i
    z_ik = Σ_j h_k(r_ji) x_j            aggregate: the moments of i's neighbourhood
    y_i  = Σ_k z_ik V_k                 mix

Letters in shapes: b examples, n table rows, m cells in a row, k basis functions, c input
channels, o output channels.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.errors import InputError
from sacnn.graph import Neighbourhoods, Table
from sacnn.ops import aggregation
from sacnn.ops.bases import Basis
from sacnn.ops.dense import dense
from sacnn.ops.edges import edge_products, sum_over_basis, sum_over_cells
from sacnn.ops.fusion import apart
from sacnn.ops.neighbours import add_to_vertices, fetcher, sum_cells, to_rows, to_vertices
from sacnn.ops.structures import Rule
from sacnn.ops.tiling import map_tiles, rows_per_tile, scan_tiles


@dataclasses.dataclass(frozen=True)
class Filter:
    """The parts of a convolution that are not arrays."""

    basis: Basis
    order: int
    rule: Rule | None
    channels: int
    precision: Any

    def einsum(self, subscripts: str, *operands: jax.Array, dtype: Any = None) -> jax.Array:
        return jnp.einsum(
            subscripts, *operands, precision=self.precision, preferred_element_type=dtype
        )

    def relate(self, scores: Any, anchors: jax.Array, slots: jax.Array) -> jax.Array:
        """Scores and anchors -> relations, each [b, n, m], where b may be 1 to broadcast."""
        if self.rule is None:
            return anchors
        relations = self.rule(scores, anchors, slots, self.channels)
        _check_shape("structure rule", relations, jnp.broadcast_shapes(scores.shape, anchors.shape))
        return relations

    def expand(self, relations: jax.Array) -> jax.Array:
        """[b, n, m] -> [k, b, n, m]. Flat, so that it fills vector registers whatever m is."""
        values = self.basis(relations.ravel(), self.order)
        _check_shape("basis", values, (self.order, relations.size))
        return values.reshape(self.order, *relations.shape)


def _check_shape(part: str, values: jax.Array, shape: tuple[int, ...]) -> None:
    """A user's own part with its axes swapped would otherwise train on scrambled values."""
    if jnp.shape(values) != shape:
        raise InputError(f"The {part} must give the shape {shape} here; got {jnp.shape(values)}.")


class Operands(NamedTuple):
    """The arrays of a convolution.

    Attributes:
      x: [b, senders, c].
      queries: [b, n, c] M x_i for each incoming row; `None` when there is no rule.
      coefficients: [o, k, c], the order in which their gradient is quickest to add up.
      anchors: [n, m] the constant a_ji in each incoming cell. Its type, float32 or wider, is
        that of the scores, the relations and the basis.
      slots: [] how many distinct anchors there are.
    """

    x: jax.Array
    queries: Any
    coefficients: jax.Array
    anchors: jax.Array
    slots: jax.Array


@functools.partial(jax.jit, static_argnames=("filter_", "custom_vjp"))
def convolve(
    filter_: Filter,
    tables: Neighbourhoods,
    x: jax.Array,
    centres: jax.Array,
    coefficients: jax.Array,
    metric: jax.Array | None,
    anchors: jax.Array,
    slots: jax.Array,
    custom_vjp: bool,
) -> jax.Array:
    """Computes y [b, receivers, o], a few examples at a time.

    Args:
      centres: [b, receivers, c] the x_i of Eq. 6, which is `x` itself on a graph.
      metric: [c, c], or `None` when `filter_` has no rule. It and `coefficients` are rounded to
        the type of x tile by tile, so that their gradients add up in their own.
      custom_vjp: false leaves the derivatives to JAX, which is slower but allows `jax.jvp`.
      The others are as in `Operands`.
    """
    apply, project = (f if custom_vjp else f.fun for f in (_convolve_tile, dense))
    coefficients = jnp.moveaxis(coefficients, 2, 0)

    def tile(arrays: tuple[jax.Array, jax.Array]) -> jax.Array:
        x, centres = arrays
        queries = None
        if metric is not None:
            own = to_rows(centres, tables.incoming)
            queries = project(own, metric.T, filter_.precision)
        operands = Operands(x, queries, coefficients.astype(x.dtype), anchors, slots)
        return to_vertices(apply(filter_, tables, operands), tables.incoming)

    examples = _tile_rows(tables.incoming, coefficients, examples=1) // len(anchors)
    return map_tiles(tile, (x, centres), max(examples, 1), axis=0)


def _tile_rows(table: Table, coefficients: jax.Array, examples: int) -> int:
    _, order, channels = coefficients.shape
    return max(rows_per_tile(table.indices.shape[1], order, channels) // max(examples, 1), 1)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _convolve_tile(filter_: Filter, tables: Neighbourhoods, operands: Operands) -> jax.Array:
    return _forward(filter_, tables, operands)[0]


def _forward(filter_: Filter, tables: Neighbourhoods, operands: Operands) -> tuple[Any, Any]:
    """Gives y [b, n, o] row by row, and what the backward pass needs, which is not the moments."""
    x, queries, coefficients, anchors, slots = operands
    fetch_x = fetcher(x)

    def block(rows: tuple) -> tuple:
        senders, anchors, queries = rows
        neighbours = fetch_x(senders[0])
        scores = None
        if queries is not None:
            scores = edge_products(neighbours, queries[:, :, None], filter_.precision)
        basis = filter_.expand(_relations(filter_, slots, scores, anchors))
        moments = sum_over_cells(basis, neighbours, filter_.precision)
        return aggregation.mix(moments, jnp.moveaxis(coefficients, 0, 2), filter_.precision), scores

    rows = tables.incoming.indices[None], anchors[None], queries
    y, scores = map_tiles(block, rows, _tile_rows(tables.incoming, coefficients, len(x)), axis=1)
    return y, (tables, operands, scores)


def _relations(filter_: Filter, slots: jax.Array, scores: Any, anchors: jax.Array) -> jax.Array:
    """`Filter.relate` in one flat pass, so that XLA repeats none of it for each basis function."""
    if scores is None:
        return anchors
    flat = lax.collapse(scores, 1), lax.collapse(anchors, 1)
    return apart(lambda: filter_.relate(*flat, slots)).reshape(scores.shape)


def _backward(filter_: Filter, saved: tuple, dy: jax.Array) -> tuple[None, Operands]:
    """Two large products, as in an ordinary convolution: dV_k = z_kᵀ dy, and dz_k = V_k dy.

    The edge j -> i then sends back Σ_k h_k(r_ji) dz_ik, and dr_ji = x_j · Σ_k h'_k(r_ji) dz_ik.
    """
    tables, (x, queries, coefficients, anchors, slots), scores = saved
    fetch_x, precision, wide = fetcher(x), filter_.precision, anchors.dtype
    limit = _tile_rows(tables.incoming, coefficients, len(x))
    is_one_tile = len(anchors) <= limit

    def block(sums: tuple, rows: tuple) -> tuple[tuple, tuple]:
        (dx, d_coefficients), (senders, anchors, queries, scores, dy) = sums, rows
        neighbours = fetch_x(senders[0])
        relations, pull_back = jax.vjp(
            functools.partial(_relations, filter_, slots), scores, anchors
        )
        basis, slopes = jax.jvp(filter_.expand, (relations,), (jnp.ones_like(relations),))
        moments = sum_over_cells(basis, neighbours, precision)
        d_coefficients += aggregation.mixing_gradient(moments, dy, precision)
        d_moments = filter_.einsum("bno,okc->bnkc", dy, coefficients)
        pulls = sum_over_basis(slopes, d_moments, precision)
        d_relations = edge_products(pulls, neighbours, precision)
        d_neighbours, d_queries = sum_over_basis(basis, d_moments, precision), None
        if queries is None:
            d_anchors = d_relations.sum(0, keepdims=True)
        else:
            d_scores, d_anchors = pull_back(d_relations)
            d_queries = sum_over_cells(d_scores[None], neighbours, precision)[:, :, 0]
            d_neighbours += d_scores[..., None] * queries[:, :, None]
        if is_one_tile:
            dx = sum_cells(lax.collapse(d_neighbours.astype(x.dtype), 1, 3), tables.outgoing)
        else:
            dx = add_to_vertices(dx, senders[0], d_neighbours.astype(wide))
        return (dx, d_coefficients), (d_queries, d_anchors)

    zeros = jnp.zeros_like(x, wide), jnp.zeros_like(coefficients, wide)
    rows = tables.incoming.indices[None], anchors[None], queries, scores, dy
    sums, (d_queries, d_anchors) = scan_tiles(block, zeros, rows, limit, axis=1)
    dx, d_coefficients = (total.astype(x.dtype) for total in sums)
    return None, Operands(dx, d_queries, d_coefficients, d_anchors[0], jnp.zeros_like(slots))


_convolve_tile.defvjp(_forward, _backward)
