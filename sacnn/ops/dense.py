"""Mixes channels with one matrix."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax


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
