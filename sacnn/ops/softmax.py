"""A softmax over a short first axis, where XLA's reductions are slow on a CPU."""

import functools

import jax
import jax.numpy as jnp

from sacnn.ops.fusion import apart

_MAX_UNROLLED_ROWS = 32


@jax.custom_jvp
def softmax_over_rows(logits: jax.Array) -> jax.Array:
    """[few, many] -> [few, many], with columns that add up to one."""
    if len(logits) > _MAX_UNROLLED_ROWS:
        return jax.nn.softmax(logits, axis=0)
    powers = apart(lambda: jnp.exp(logits - functools.reduce(jnp.maximum, logits)[None]))
    return apart(lambda: powers / functools.reduce(jnp.add, powers)[None])


@softmax_over_rows.defjvp
def _softmax_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    shares, (changes,) = softmax_over_rows(*primals), tangents
    ones = jnp.ones((1, len(shares)), shares.dtype)
    return shares, shares * (changes - jnp.matmul(ones, shares * changes, precision="highest"))
