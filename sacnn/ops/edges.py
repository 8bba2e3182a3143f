"""The small products within each row of a neighbour table, in the forms that XLA runs fastest.

They are for passes written by hand: JAX's own gradients of these forms are slow. The letters in
shapes are those of `convolution.py`.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from sacnn.ops.aggregation import moments
from sacnn.ops.fusion import apart
from sacnn.ops.structures import wide

# Up to here one fused loop beats a tiny matrix product for each row.
_MAX_UNROLLED_TERMS = 25


def sum_over_cells(weights: jax.Array, neighbours: jax.Array, precision: Any) -> jax.Array:
    """[k, b or 1, n, m] and [b, n, m, c] -> [b, n, k, c]."""
    width = neighbours.shape[2]
    if width > _MAX_UNROLLED_TERMS:
        return moments(weights, neighbours, precision)
    terms = range(width)
    return apart(
        lambda: _add_up([jnp.moveaxis(weights[..., m], 0, 2) for m in terms], neighbours).astype(
            neighbours.dtype
        )
    )


def sum_over_basis(weights: jax.Array, values: jax.Array, precision: Any) -> jax.Array:
    """[k, b or 1, n, m] and [b, n, k, c] -> [b, n, m, c]."""
    if len(weights) <= _MAX_UNROLLED_TERMS:
        return _add_up(list(weights), values)
    # Transposed, since moving the weights' first axis to the end would cost more than this.
    weights = jnp.moveaxis(weights, 0, 2).astype(values.dtype)
    return apart(lambda: jnp.matmul(values.mT, weights, precision=precision)).mT


def _add_up(weights: list[jax.Array], values: jax.Array) -> jax.Array:
    """Weights [b or 1, n, any] for each of values' [b, n, terms, c] -> [b, n, any, c]."""
    terms = (w[..., None] * values[:, :, None, t] for t, w in enumerate(weights))
    return functools.reduce(jnp.add, terms)


def edge_products(left: jax.Array, right: jax.Array, precision: Any) -> jax.Array:
    """[b, n, m, c] and [b, n, m or 1, c] -> [b, n, m], in float32 or wider."""
    dtype = wide(left.dtype)
    if right.shape[2] == 1:
        return jnp.einsum(
            "bnmc,bnc->bnm", left, right[:, :, 0], precision=precision, preferred_element_type=dtype
        )
    return (left.astype(dtype) * right) @ jnp.ones(left.shape[-1], dtype)
