"""Random changes to a batch of images, on the device."""

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict


def augment(key: jax.Array, images: jax.Array, config: ConfigDict) -> jax.Array:
    """Changes each of the standardised images [examples, height, width, channels] on its own.

    Args:
      config: the `augment` group.
    """
    examples, height, width, _ = images.shape
    shift_key, flip_key, cutout_key = jax.random.split(key, 3)
    rows, columns = jnp.arange(height)[None], jnp.arange(width)[None]

    if config.shift or config.flip:
        down, right = jax.random.randint(
            shift_key, (2, examples, 1), -config.shift, config.shift + 1
        )
        flipped = config.flip & jax.random.bernoulli(flip_key, shape=(examples, 1))
        from_columns = jnp.where(flipped, width - 1 - columns, columns) + right
        images = images[
            jnp.arange(examples)[:, None, None],
            _reflect(rows + down, height)[:, :, None],
            _reflect(from_columns, width)[:, None, :],
        ]

    if config.cutout:
        top, left = (
            jax.random.randint(axis_key, (examples, 1), 0, size) - config.cutout // 2
            for axis_key, size in zip(jax.random.split(cutout_key), (height, width), strict=True)
        )
        in_rows = (rows >= top) & (rows < top + config.cutout)
        in_columns = (columns >= left) & (columns < left + config.cutout)
        images = jnp.where(in_rows[:, :, None, None] & in_columns[:, None, :, None], 0, images)
    return images


def _reflect(positions: jax.Array, size: int) -> jax.Array:
    """Mirrors positions beyond the border back into the image."""
    positions %= 2 * size
    return jnp.minimum(positions, 2 * size - 1 - positions)
