"""The network for images."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from sacnn.models.network import PlainNetwork


class ConvNet(PlainNetwork):
    """On [examples, height, width, channels]. Each stage ends in 2×2 max pooling."""

    # Eq. 6 cannot tell left from right, so it needs `dense`, or coordinates, for position.
    readouts = ("mean", "dense")

    @nn.compact
    def __call__(
        self, x: jax.Array, pyramid: None = None, step: ArrayLike | None = None
    ) -> jax.Array:
        for stage, depth in enumerate(self.config.stages):
            for layer in range(depth):
                normalised = self.make_norm(f"{stage}_{layer}", step)(x)
                if self.config.coordinates:
                    normalised = with_coordinates(normalised)
                x = self._activate(self._conv(stage, layer)(normalised), x)
            x = max_pool(x)
        x = read_out(x, self.config.readout)
        return self.apply_head(self.make_norm("head", step)(x), step)


def with_coordinates(x: jax.Array) -> jax.Array:
    """Appends the cosine and sine of each pixel's row and column, with a period of four pixels.

    A product of two pixels' waves can be the sine of their offset, wherever they are. So with
    these channels, unlike with ramps, Eq. 6 can tell the taps of a 3×3 kernel apart.
    """
    angles = np.pi / 2 * np.moveaxis(np.indices(x.shape[1:3]), 0, -1)
    waves = 2**0.5 * np.concatenate([np.cos(angles), np.sin(angles)], -1)  # Of variance one.
    return jnp.concatenate([x, jnp.broadcast_to(waves.astype(x.dtype), (*x.shape[:3], 4))], -1)


def read_out(x: jax.Array, readout: str) -> jax.Array:
    """[examples, height, width, channels] -> [examples, features]."""
    return x.mean(axis=(1, 2)) if readout == "mean" else x.reshape(len(x), -1)


def max_pool(x: jax.Array) -> jax.Array:
    """2×2 max pooling that keeps an odd last row. On a CPU it is quicker than `nn.max_pool`."""
    examples, height, width, channels = x.shape
    x = jnp.pad(x, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), constant_values=-jnp.inf)
    return x.reshape(examples, -(-height // 2), 2, -(-width // 2), 2, channels).max(axis=(2, 4))
