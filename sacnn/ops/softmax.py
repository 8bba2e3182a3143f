"""A softmax over a short first axis, where XLA's reductions are slow on a CPU."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from sacnn.ops.fusion import apart

_MAX_UNROLLED_ROWS = 32


@jax.custom_vjp
def softmax_over_rows(logits: jax.Array) -> jax.Array:
    """[few, many] -> [few, many], with columns that add up to one."""
    powers = apart(lambda: jnp.exp(logits - _over_rows(jnp.maximum, logits)))
    return apart(lambda: powers / _over_rows(jnp.add, powers))


def _backward(shares: jax.Array, d_shares: jax.Array) -> tuple[jax.Array]:
    products = apart(lambda: shares * d_shares)
    return (apart(lambda: products - shares * _over_rows(jnp.add, products)),)


softmax_over_rows.defvjp(lambda logits: (softmax_over_rows(logits),) * 2, _backward)


def _over_rows(combine: Any, values: jax.Array) -> jax.Array:
    """[rows, many] -> [1, many]."""
    if len(values) > _MAX_UNROLLED_ROWS:
        return combine.reduce(values, keepdims=True)
    return apart(lambda: functools.reduce(combine, values))[None]
