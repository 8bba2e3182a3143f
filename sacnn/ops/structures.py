"""Structure rules, which give each edge j -> i its relation r_ji in [-1, 1], and their anchors."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

Rule = Callable[[jax.Array, jax.Array, jax.Array, int], jax.Array]
"""(scores x_jᵀ M x_i, anchors a_ji, number of slots, input channels) -> r_ji, edge by edge."""


@dataclasses.dataclass(frozen=True)
class Structure:
    """How a layer relates the two ends of an edge.

    Attributes:
      label: what the paper calls it.
      rule: `None` when r_ji is the anchor itself, so that the layer has no M.
      initial_spread: the standard deviation of the scores at first, on standardised inputs.
    """

    label: str
    rule: Rule | None
    initial_spread: float = 0.0


def learned(scores: jax.Array, anchors: jax.Array, slots: jax.Array, channels: int) -> jax.Array:
    """Eq. 6 of the paper."""
    return jnp.tanh(scores)


def anchored(scores: jax.Array, anchors: jax.Array, slots: jax.Array, channels: int) -> jax.Array:
    """The anchor, turned by at most half the angle between two Chebyshev slots."""
    turn = jnp.pi / (2 * slots) * jnp.tanh(scores / channels**0.5)
    cosine, sine = _cosine_and_sine(turn)
    turned = anchors * cosine - jnp.sqrt((1 - anchors) * (1 + anchors)) * sine
    return jnp.clip(turned, -1, 1)  # Rounding could pass the ends.


def _cosine_and_sine(angle: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Series that are exact to rounding up to ±π/2. XLA's own are not vectorised on a CPU."""
    square = angle * angle
    cosine = sine = jnp.ones_like(angle)
    for power in range(12 if angle.dtype.itemsize <= 4 else 20, 0, -2):
        cosine = 1 - square * cosine * (1 / (power * (power - 1)))
        sine = 1 - square * sine * (1 / (power * (power + 1)))
    return cosine, angle * sine


STRUCTURES = {
    "learned": Structure("SACNN: Eq. 6", learned, initial_spread=0.5),
    "fixed": Structure("SACNN†", None),
    "anchored": Structure("SACNN-A: ours, not the paper's", anchored),
}


def uniform_spacing(slot: jax.Array, slots: ArrayLike) -> jax.Array:
    """The paper's anchors, with `slot` counted from 0: -1/2, 0 and 1/2 for three slots."""
    return 2 * (slot + 1) / (slots + 1) - 1


def chebyshev_spacing(slot: jax.Array, slots: ArrayLike) -> jax.Array:
    """Chebyshev nodes, on which the Chebyshev basis is a discrete cosine transform."""
    return jnp.cos(jnp.pi * (slot + 0.5) / slots)


SPACINGS = {"chebyshev": chebyshev_spacing, "uniform": uniform_spacing}
