"""Polynomial bases on [-1, 1]: each maps r [...] to h_1(r), ..., h_order(r) as [order, ...]."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Basis = Callable[[jax.Array, int], jax.Array]

# Unrolled, XLA recomputes the earlier terms for each later one: quick only while they are few.
_MAX_UNROLLED_ORDER = 16


def chebyshev(r: jax.Array, order: int) -> jax.Array:
    """T_{n+1} = 2 r T_n - T_{n-1}. Unlike cos(n arccos r), its gradient is finite at ±1."""
    return _recur(r, order, np.ones(max(order - 2, 0)))


def legendre(r: jax.Array, order: int) -> jax.Array:
    """(n + 1) P_{n+1} = (2n + 1) r P_n - n P_{n-1}."""
    degrees = np.arange(1, order - 1)
    return _recur(r, order, degrees / (degrees + 1))


def _recur(r: jax.Array, order: int, factors: np.ndarray) -> jax.Array:
    """Runs p_{n+1} = (1 + factor_n) r p_n - factor_n p_{n-1} from p_0 = 1 and p_1 = r."""

    def advance(pair: tuple[Any, Any], factor: Any) -> tuple[tuple, jax.Array]:
        previous, current = pair
        return (current, (1 + factor) * r * current - factor * previous), previous

    # Each step emits the term two behind the one it computes; the last two are never used.
    steps, pair = np.append(factors, [0, 0])[:order], (jnp.ones_like(r), r)
    if order > _MAX_UNROLLED_ORDER:
        return lax.scan(advance, pair, jnp.asarray(steps, r.dtype))[1]
    # Chosen, not stacked: that is one loop for XLA, where a stack is one for each term.
    values = jnp.zeros_like(r, shape=(order, *r.shape))
    degrees = lax.broadcasted_iota(np.int32, values.shape, 0)
    for degree, factor in enumerate(steps.tolist()):
        pair, term = advance(pair, factor)
        values = jnp.where(degrees == degree, term[None], values)
    return values


BASES: dict[str, Basis] = {"chebyshev": chebyshev, "legendre": legendre}
