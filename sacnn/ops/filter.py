"""The structure-aware filter on neighbourhoods that have been gathered, and its gradients.

    r_ji = rule(x_j · q_i, a_ji)        the relation of the edge j -> i, where q_i = M x_i
    z_ik = Σ_j h_k(r_ji) x_j            aggregate: the moments of i's neighbourhood
    y_i  = Σ_k z_ik V_k                 mix

Letters in shapes: t neighbourhoods, m cells in each, k basis functions, c input channels, o output
channels.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from sacnn.errors import InputError
from sacnn.ops.bases import Basis
from sacnn.ops.edges import (
    matmul,
    mix,
    on_edges,
    sum_over_basis,
    sum_over_cells,
    sum_over_channels,
    sum_over_rows,
)
from sacnn.ops.structures import Rule


@dataclasses.dataclass(frozen=True)
class Filter:
    """The parts of a convolution that are not arrays."""

    basis: Basis
    order: int
    rule: Rule | None
    channels: int
    precision: Any

    def relate(self, scores: Any, anchors: jax.Array, slots: jax.Array) -> jax.Array:
        """Scores and anchors, which broadcast together, -> relations."""
        if self.rule is None:
            return anchors
        relations = self.rule(scores, anchors, slots, self.channels)
        _check_shape("structure rule", relations, jnp.broadcast_shapes(scores.shape, anchors.shape))
        return relations.astype(anchors.dtype)

    def expand(self, relations: jax.Array) -> jax.Array:
        """[...] -> [k, ...]."""
        values = self.basis(relations.ravel(), self.order)
        _check_shape("basis", values, (self.order, relations.size))
        return values.reshape(self.order, *relations.shape)


def _check_shape(part: str, values: jax.Array, shape: tuple[int, ...]) -> None:
    """A user's own part with its axes swapped would otherwise train on scrambled values."""
    if jnp.shape(values) != shape:
        raise InputError(f"The {part} must give the shape {shape} here; got {jnp.shape(values)}.")


class Matrices(NamedTuple):
    """V [k, c, o], and M [c, c], which is `None` when there is no rule."""

    coefficients: jax.Array
    metric: Any


class Gathered(NamedTuple):
    """x_j [t, m, c], x_i [t, c], the anchors a_ji [t, m], and how many slots [] there are.

    The anchors' type, float32 or wider, is that of the scores, the relations and the basis.
    """

    neighbours: jax.Array
    own: Any
    anchors: jax.Array
    slots: Any


def forward(filter_: Filter, matrices: Matrices, gathered: Gathered) -> tuple[jax.Array, Any]:
    """Gives y [t, o], and for `backward` the scores [t, m], if there is a rule."""
    (coefficients, metric), (neighbours, own, anchors, slots) = matrices, gathered
    precision, scores, relations = filter_.precision, None, anchors
    if metric is not None:
        scores = sum_over_channels(neighbours, matmul(own, metric.T, precision), precision)
        relations = on_edges(functools.partial(filter_.relate, slots=slots), scores, anchors)
    moments = sum_over_cells(on_edges(filter_.expand, relations), neighbours, precision)
    return mix(moments, coefficients, precision), scores


def relations_of_edges(
    filter_: Filter,
    metric: Any,
    x: jax.Array,
    senders: Any,
    receivers: Any,
    anchors: Any,
    slots: Any,
) -> jax.Array:
    """x [..., vertices, c], and a list of edges [edges] -> r [..., edges], to be looked at."""
    anchors = jnp.broadcast_to(anchors, (*x.shape[:-2], len(senders)))
    if metric is None:
        return anchors
    x = jnp.pad(x.astype(anchors.dtype), [(0, 0)] * (x.ndim - 2) + [(0, 1), (0, 0)])  # For -1.
    queries = jnp.matmul(x, metric.T, precision=filter_.precision)
    scores = jnp.sum(x[..., senders, :] * queries[..., receivers, :], axis=-1)
    return filter_.relate(scores.ravel(), anchors.ravel(), slots).reshape(scores.shape)


def backward(
    filter_: Filter, matrices: Matrices, gathered: Gathered, scores: Any, dy: jax.Array
) -> tuple[Matrices, Gathered]:
    """The gradients, with V's as [o, k, c], which is the quickest to add up.

    As in an ordinary convolution there are two large products: dV_k = z_kᵀ dy and dz_k = V_k dy.
    The edge j -> i then has dx_j = Σ_k h_k(r_ji) dz_ik and dr_ji = x_j · Σ_k h'_k(r_ji) dz_ik.
    The moments z are made again, which is quicker than keeping them.
    """
    (coefficients, metric), (neighbours, own, anchors, slots) = matrices, gathered
    precision, relate = filter_.precision, functools.partial(filter_.relate, slots=slots)

    def with_slopes(relations: jax.Array) -> tuple:
        return jax.jvp(filter_.expand, (relations,), (jnp.ones_like(relations),))

    def through_rule(scores: jax.Array, anchors: jax.Array, d_relations: jax.Array) -> tuple:
        return jax.vjp(relate, scores, anchors)[1](d_relations)

    relations = anchors if metric is None else on_edges(relate, scores, anchors)
    basis, slopes = on_edges(with_slopes, relations)
    d_coefficients = sum_over_rows(dy, sum_over_cells(basis, neighbours, precision), precision)
    d_moments = jnp.einsum("to,kco->tkc", dy, coefficients, precision=precision)
    d_neighbours, pulls = (sum_over_basis(h, d_moments, precision) for h in (basis, slopes))
    d_relations = sum_over_channels(pulls, neighbours, precision)
    if metric is None:
        return Matrices(d_coefficients, None), Gathered(d_neighbours, None, d_relations, None)

    d_scores, d_anchors = on_edges(through_rule, scores, anchors, d_relations)
    d_queries = sum_over_cells(d_scores[None], neighbours, precision)[:, 0]
    d_neighbours += d_scores[..., None] * matmul(own, metric.T, precision)[:, None]
    d_matrices = Matrices(d_coefficients, sum_over_rows(d_queries, own, precision))
    return d_matrices, Gathered(d_neighbours, matmul(d_queries, metric, precision), d_anchors, None)
