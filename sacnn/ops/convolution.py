"""The structure-aware convolution over neighbour tables: `filter.py`, a tile at a time.

A tile is a few examples, or some rows of one large example. Letters in shapes: b examples, n table
rows, m cells in a row, c input channels, o output channels.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph import Neighbourhoods
from sacnn.graph.tables import Indices
from sacnn.ops.filter import Filter, Gathered, Matrices, backward, forward
from sacnn.ops.neighbours import add_to_vertices, fetcher, sum_cells, to_rows, to_vertices
from sacnn.ops.tiling import map_tiles, rows_per_tile, scan_tiles


class Wiring(NamedTuple):
    """Who sends to whom, and from where.

    Attributes:
      centres: [n] for each incoming row, the sender that is its x_i in Eq. 6.
      anchors: [n, m] the constant a_ji in each incoming cell, in float32 or wider.
      slots: [] how many distinct anchors there are.
    """

    tables: Neighbourhoods
    centres: Indices
    anchors: jax.Array
    slots: jax.Array


@functools.partial(jax.jit, static_argnames=("filter_", "custom_vjp"))
def convolve(
    filter_: Filter, wiring: Wiring, matrices: Matrices, x: jax.Array, custom_vjp: bool
) -> jax.Array:
    """x [b, senders, c] -> y [b, receivers, o].

    Args:
      matrices: in the anchors' type, in which their gradients add up.
      custom_vjp: false leaves the derivatives to JAX, which is slower but allows `jax.jvp`.
    """
    return (_convolve if custom_vjp else _convolve.fun)(filter_, wiring, matrices, x)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _convolve(filter_: Filter, wiring: Wiring, matrices: Matrices, x: jax.Array) -> jax.Array:
    return _forward(filter_, wiring, matrices, x)[0]


def _forward(filter_: Filter, wiring: Wiring, matrices: Matrices, x: jax.Array) -> tuple[Any, Any]:
    tile_examples, tile_rows = _tile_size(filter_, wiring)

    def on_examples(x: jax.Array) -> tuple:
        gather, rounded = _gatherer(x, wiring), _as(x.dtype, matrices)

        def on_rows(rows: tuple) -> tuple:
            return _by_example(forward(filter_, rounded, gather(*rows)), len(x), rows[0].shape[1])

        y, scores = map_tiles(on_rows, _rows(wiring), tile_rows, axis=1)
        return to_vertices(y, wiring.tables.incoming), scores

    y, scores = map_tiles(on_examples, x, tile_examples, axis=0)
    return y, (wiring, matrices, x, scores)


def _backward(filter_: Filter, saved: tuple, dy: jax.Array) -> tuple:
    wiring, matrices, x, scores = saved
    (incoming, outgoing), wide = wiring.tables, wiring.anchors.dtype
    tile_examples, tile_rows = _tile_size(filter_, wiring)

    def on_examples(totals: tuple, examples: tuple) -> tuple[tuple, jax.Array]:
        (d_matrices, d_anchors), (x, scores, dy) = totals, examples
        gather, rounded = _gatherer(x, wiring), _as(x.dtype, matrices)

        def on_rows(sums: tuple, tile: tuple) -> tuple[tuple, jax.Array]:
            (d_matrices, dx), ((senders, centres, anchors), *scores_and_dy) = sums, tile
            gathered = gather(senders, centres, anchors)
            more, d_gathered = backward(filter_, rounded, gathered, *_end_to_end(scores_and_dy))
            d_neighbours, d_own, d_anchors, _ = _by_example(d_gathered, len(x), senders.shape[1])
            if len(incoming.indices) <= tile_rows:
                dx = sum_cells(lax.collapse(d_neighbours.astype(x.dtype), 1, 3), outgoing)
            else:  # Only some of a sender's edges are in this tile, so they cannot be gathered.
                dx = add_to_vertices(dx, senders[0], d_neighbours)
            if d_own is not None:
                dx = add_to_vertices(dx.astype(wide), centres[0], d_own)
            return (jax.tree.map(jnp.add, d_matrices, more), dx), d_anchors.sum(0, keepdims=True)

        sums = d_matrices, jnp.zeros_like(x, wide)
        tiled = _rows(wiring), scores, to_rows(dy, incoming)
        (d_matrices, dx), more = scan_tiles(on_rows, sums, tiled, tile_rows, axis=1)
        return (d_matrices, d_anchors + more[0]), dx.astype(x.dtype)

    turned = matrices._replace(coefficients=jnp.moveaxis(matrices.coefficients, 2, 0))
    zeros = jax.tree.map(jnp.zeros_like, (turned, wiring.anchors))
    (turned, d_anchors), dx = scan_tiles(on_examples, zeros, (x, scores, dy), tile_examples, axis=0)
    d_matrices = turned._replace(coefficients=jnp.moveaxis(turned.coefficients, 0, 2))
    nothing: Any = None
    return Wiring(nothing, nothing, d_anchors, nothing), d_matrices, dx


_convolve.defvjp(_forward, _backward)


def _tile_size(filter_: Filter, wiring: Wiring) -> tuple[int, int]:
    """The most examples in a tile, and the most rows of one."""
    rows, width = wiring.anchors.shape
    limit = rows_per_tile(width, filter_.order, filter_.channels)
    return max(limit // rows, 1), limit


def _rows(wiring: Wiring) -> tuple:
    """Each row's senders, centre and anchors, as [1, n, ...], to be cut as the examples' are."""
    return wiring.tables.incoming.indices[None], wiring.centres[None], wiring.anchors[None]


def _gatherer(x: jax.Array, wiring: Wiring) -> Callable[..., Gathered]:
    """Makes the function from some of `_rows` to those neighbourhoods in all of x's examples."""
    fetch = fetcher(x)

    def gather(senders: Indices, centres: Indices, anchors: jax.Array) -> Gathered:
        arrays = fetch(senders[0]), fetch(centres[0]), jnp.repeat(anchors, len(x), axis=0)
        neighbours, own, anchors = _end_to_end(arrays)
        return Gathered(neighbours, own, anchors, wiring.slots)

    return gather


def _end_to_end(arrays: Any) -> Any:
    """[b, n, ...] -> [b·n, ...]."""
    return jax.tree.map(lambda a: lax.collapse(a, 0, 2), arrays)


def _by_example(arrays: Any, examples: int, rows: int) -> Any:
    """[b·n, ...] -> [b, n, ...]."""
    return jax.tree.map(lambda a: a.reshape(examples, rows, *a.shape[1:]), arrays)


def _as(dtype: Any, matrices: Matrices) -> Matrices:
    return jax.tree.map(lambda a: a.astype(dtype), matrices)
