"""The products on the rows of a neighbour table, in the forms that XLA runs fastest.

Letters in shapes: t rows, over all the examples in a tile; m cells in a row; k basis functions;
c channels; o output channels.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.ops.dtypes import wide
from sacnn.ops.fusion import apart

# Up to here one fused loop beats a tiny matrix product for each row.
_MAX_UNROLLED_TERMS = 25


def matmul(left: jax.Array, right: jax.Array, precision: Any) -> jax.Array:
    """For products in which `einsum` would choose a layout that is many times slower."""
    return jnp.matmul(left.astype(right.dtype), right, precision=precision)


def mix(moments: jax.Array, coefficients: jax.Array, precision: Any) -> jax.Array:
    """[..., k, c] and [k, c, o] -> [..., o]."""
    return matmul(lax.collapse(moments, -2), lax.collapse(coefficients, 0, 2), precision)


def on_edges(function: Callable, *values: jax.Array) -> Any:
    """Applies a function that treats each edge on its own: arrays [t, m] -> arrays [..., t, m].

    It gets them flat, which fills vector registers whatever m is.
    """
    flat = [array.ravel() for array in values]
    results = apart(lambda: function(*flat))
    return jax.tree.map(lambda a: a.reshape(*a.shape[:-1], *values[0].shape), results)


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def sum_over_cells(weights: jax.Array, values: jax.Array, precision: Any) -> jax.Array:
    """[k, t, m] and [t, m, c] -> [t, k, c]."""
    width = values.shape[1]
    if width > _MAX_UNROLLED_TERMS:
        return matmul(weights.swapaxes(0, 1), values, precision)
    return apart(
        lambda: _add_up([weights[..., m].T for m in range(width)], values).astype(values.dtype)
    )


@sum_over_cells.defjvp
def _sum_over_cells_jvp(precision: Any, primals: tuple, tangents: tuple) -> tuple:
    """As a matrix product, since JAX's own gradient of an unrolled sum is slow."""
    return jax.jvp(lambda w, v: matmul(w.swapaxes(0, 1), v, precision), primals, tangents)


def sum_over_basis(weights: jax.Array, values: jax.Array, precision: Any) -> jax.Array:
    """[k, t, m] and [t, k, c] -> [t, m, c]."""
    if len(weights) <= _MAX_UNROLLED_TERMS:
        return _add_up(list(weights), values)
    # Transposed, since moving the weights' first axis to the end would cost more than this.
    weights = weights.swapaxes(0, 1).astype(values.dtype)
    return apart(lambda: matmul(values.mT, weights, precision)).mT


def _add_up(weights: list[jax.Array], values: jax.Array) -> jax.Array:
    """Weights [t, any] for each term of values [t, terms, c] -> [t, any, c]."""
    terms = (weight[..., None] * values[:, None, term] for term, weight in enumerate(weights))
    return functools.reduce(jnp.add, terms)


def sum_over_channels(left: jax.Array, right: jax.Array, precision: Any) -> jax.Array:
    """[t, m, c] and [t, c] or [t, m, c] -> [t, m], in float32 or wider."""
    dtype = wide(left.dtype)
    if right.ndim == 2:
        options: Any = {"precision": precision, "preferred_element_type": dtype}
        return jnp.einsum("tmc,tc->tm", left, right, **options)
    products = left.astype(dtype) * right
    if jax.default_backend() != "cpu":
        return products.sum(-1)
    return products @ jnp.ones(left.shape[-1], dtype)  # Twice as quick there as a sum.


def sum_over_rows(left: jax.Array, right: jax.Array, precision: Any) -> jax.Array:
    """[t, any] and [t, ...] -> [any, ...], in float32 or wider.

    On a CPU it takes twice as long with the larger array on the left.
    """
    options: Any = {"precision": precision, "preferred_element_type": wide(left.dtype)}
    sums = jnp.matmul(left.T, lax.collapse(right, 1), **options)
    return sums.reshape(len(sums), *right.shape[1:])
