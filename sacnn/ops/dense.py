"""Mixes channels with one matrix, or with one for each vertex or edge."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.ops.dtypes import wide

_MAX_TINY_PRODUCT = 1024
_MAX_THIN = 4
_MAX_UNROLLED = 64


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def dense(x: jax.Array, weights: jax.Array, precision: Any) -> jax.Array:
    """[..., in] and [in, out] -> [..., out], in the type of x."""
    return jnp.matmul(x, weights.astype(x.dtype), precision=precision)


def _backward(precision: Any, saved: tuple, dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    """JAX's own transposes dy into a product that is three times slower on a CPU."""
    x, weights = saved
    columns = lax.collapse(x, 0, -1).T
    options: Any = {"precision": precision, "preferred_element_type": weights.dtype}
    return dense(dy, weights.T, precision), jnp.matmul(columns, lax.collapse(dy, 0, -1), **options)


dense.defvjp(lambda x, weights, precision: (dense(x, weights, precision), (x, weights)), _backward)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def dense_each(x: jax.Array, weights: jax.Array, precision: Any) -> jax.Array:
    """[n, examples, in] and a matrix for each, [n, in, out] -> [n, examples, out]."""
    return _products(x, weights, precision).astype(x.dtype)


def _products(left: jax.Array, right: jax.Array, precision: Any) -> jax.Array:
    """Many tiny matrix products are quicker as one unrolled sum of outer products."""
    _, rows, inner = left.shape
    is_tiny = min(rows, inner) <= _MAX_THIN or rows * inner * right.shape[2] <= _MAX_TINY_PRODUCT
    if not is_tiny or inner > _MAX_UNROLLED:
        return jnp.matmul(left, right.astype(left.dtype), precision=precision)
    right = right.astype(wide(right.dtype))
    return jnp.asarray(sum(left[:, :, k, None] * right[:, None, k] for k in range(inner)))


def _backward_each(precision: Any, saved: tuple, dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, weights = saved
    d_weights = _products(x.mT, dy, precision).astype(weights.dtype)
    return dense_each(dy, weights.mT, precision), d_weights


dense_each.defvjp(
    lambda x, weights, precision: (dense_each(x, weights, precision), (x, weights)), _backward_each
)
