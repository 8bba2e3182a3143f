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

from sacnn.errors import InputError
from sacnn.graph import Neighbourhoods, Table
from sacnn.ops import aggregation
from sacnn.ops.bases import Basis
from sacnn.ops.neighbours import cell_fetcher, fetcher, to_rows, to_vertices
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

    def moments(self, relations: jax.Array, neighbours: jax.Array) -> jax.Array:
        """[b, n, m] and [b, n, m, c] -> [b, n, k, c]."""
        return aggregation.moments(self.expand(relations), neighbours, self.precision)


def _check_shape(part: str, values: jax.Array, shape: tuple[int, ...]) -> None:
    """A user's own part with its axes swapped would otherwise train on scrambled values."""
    if jnp.shape(values) != shape:
        raise InputError(f"The {part} must give the shape {shape} here; got {jnp.shape(values)}.")


class Operands(NamedTuple):
    """The arrays of a convolution.

    Attributes:
      x: [b, senders, c].
      queries: [b, n, c] M x_i for each incoming row; `None` when there is no rule.
      coefficients: [k, c, o].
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
    apply = _convolve_tile if custom_vjp else _convolve_tile.fun
    if metric is not None and (extra := -filter_.channels % 4) and filter_.channels > 1:
        # Zero channels change nothing, but colour images go half as fast again with a fourth.
        x, centres = (jnp.pad(a, ((0, 0), (0, 0), (0, extra))) for a in (x, centres))
        coefficients = jnp.pad(coefficients, ((0, 0), (0, extra), (0, 0)))
        metric = jnp.pad(metric, (0, extra))

    def tile(arrays: tuple[jax.Array, jax.Array]) -> jax.Array:
        x, centres = arrays
        queries = None
        if metric is not None:
            own = to_rows(centres, tables.incoming)
            queries = filter_.einsum("bnd,cd->bnc", own, metric.astype(x.dtype))
        operands = Operands(x, queries, coefficients.astype(x.dtype), anchors, slots)
        return to_vertices(apply(filter_, tables, operands), tables.incoming)

    examples = _tile_rows(tables.incoming, coefficients, examples=1) // len(anchors)
    return map_tiles(tile, (x, centres), max(examples, 1), axis=0)


def _tile_rows(table: Table, coefficients: jax.Array, examples: int) -> int:
    order, *channels = coefficients.shape
    return max(rows_per_tile(table.indices.shape[1], order, max(channels)) // max(examples, 1), 1)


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
            scores = filter_.einsum("bnmc,bnc->bnm", neighbours, queries, dtype=anchors.dtype)
        relations = filter_.relate(scores, anchors, slots)
        moments = filter_.moments(relations, neighbours)
        return aggregation.mix(moments, coefficients, filter_.precision), scores, relations

    rows = tables.incoming.indices[None], anchors[None], queries
    limit = _tile_rows(tables.incoming, coefficients, len(x))
    y, scores, relations = map_tiles(block, rows, limit, axis=1)
    return y, (tables, operands, scores, relations)


def _backward(filter_: Filter, saved: tuple, dy: jax.Array) -> tuple[None, Operands]:
    tables, operands, scores, relations = saved
    d_scores, d_queries, d_anchors = _backward_at_receivers(filter_, tables, operands, scores, dy)
    dx, d_coefficients = _backward_at_senders(filter_, tables, operands, relations, d_scores, dy)
    d_slots = jnp.zeros_like(operands.slots)
    return None, Operands(dx, d_queries, d_coefficients, d_anchors[0], d_slots)


def _backward_at_receivers(
    filter_: Filter, tables: Neighbourhoods, operands: Operands, scores: Any, dy: jax.Array
) -> tuple:
    """The gradients that pass through the relations: dr_ji = x_j · Σ_k h'_k(r_ji) V_k dy_i."""
    x, _, coefficients, anchors, slots = operands
    fetch_x = fetcher(x)

    def block(rows: tuple) -> tuple:
        senders, anchors, scores, dy = rows
        neighbours = fetch_x(senders[0])
        relations, pull_back = jax.vjp(lambda s, a: filter_.relate(s, a, slots), scores, anchors)
        _, slopes = jax.jvp(filter_.expand, (relations,), (jnp.ones_like(relations),))
        d_moments = filter_.einsum("bno,kco->bnkc", dy, coefficients)
        pulls = aggregation.matmul(jnp.moveaxis(slopes, 0, 3), d_moments, filter_.precision)
        d_relations = jnp.sum(pulls * neighbours, -1, dtype=relations.dtype)
        if scores is None:
            return None, None, d_relations.sum(0, keepdims=True)
        d_scores, d_anchors = pull_back(d_relations)
        d_queries = filter_.einsum("bnm,bnmc->bnc", d_scores.astype(x.dtype), neighbours)
        return d_scores, d_queries, d_anchors

    rows = tables.incoming.indices[None], anchors[None], scores, dy
    return map_tiles(block, rows, _tile_rows(tables.incoming, coefficients, len(x)), axis=1)


def _backward_at_senders(
    filter_: Filter,
    tables: Neighbourhoods,
    operands: Operands,
    relations: jax.Array,
    d_scores: Any,
    dy: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """The moments of dy, u_jk = Σ_i h_k(r_ji) dy_i, give both dx_j = Σ_k V_k u_jk and dV_k."""
    x, queries, coefficients, anchors, _ = operands
    fetch_dy, fetch_relations = fetcher(dy), cell_fetcher(relations)
    if queries is not None:
        fetch_queries, fetch_d_scores = fetcher(queries), cell_fetcher(d_scores.astype(x.dtype))

    def block(d_coefficients: jax.Array, rows: tuple) -> tuple[jax.Array, jax.Array]:
        (cells,), own_x = rows
        receivers = cells // anchors.shape[1]
        moments = filter_.moments(fetch_relations(cells), fetch_dy(receivers))
        d_coefficients += filter_.einsum("bnc,bnko->cko", own_x, moments, dtype=anchors.dtype)
        dx = aggregation.mix(moments, coefficients.swapaxes(1, 2), filter_.precision)
        if queries is not None:
            dx += filter_.einsum("bnm,bnmc->bnc", fetch_d_scores(cells), fetch_queries(receivers))
        return d_coefficients, dx

    zeros = jnp.zeros_like(coefficients, anchors.dtype).swapaxes(0, 1)
    rows = tables.outgoing.indices[None], to_rows(x, tables.outgoing)
    limit = _tile_rows(tables.outgoing, coefficients, len(x))
    d_coefficients, dx = scan_tiles(block, zeros, rows, limit, axis=1)
    dx = to_vertices(dx, tables.outgoing)
    return dx, d_coefficients.swapaxes(0, 1).astype(coefficients.dtype)


_convolve_tile.defvjp(_forward, _backward)
