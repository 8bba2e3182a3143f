"""Tells XLA where not to fuse."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax


def apart(compute: Callable[[], Any]) -> Any:
    """`compute()`, written to memory, so that XLA does not fuse it into whatever reads it.

    Fused, it may be repeated for each reader, or lose its vector instructions to a reshape.
    """
    if jax.default_backend() != "cpu":
        return lax.optimization_barrier(compute())
    # A CPU's compiler drops barriers just before it fuses, but never fuses across a branch.
    shapes = jax.eval_shape(compute)
    return lax.cond(
        lax.optimization_barrier(True), compute, lambda: jax.tree.map(jnp.zeros_like, shapes)
    )
