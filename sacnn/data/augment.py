"""Random changes to a batch, on the device."""

import jax
import jax.numpy as jnp
from jax.scipy.spatial.transform import Rotation
from ml_collections import ConfigDict

from sacnn.data.dataset import DatasetInfo
from sacnn.errors import InputError

_ONLY_FOR = {"shift": "images", "flip": "images", "cutout": "images", "rotate": "poses"}


def check_augmentation(config: ConfigDict, info: DatasetInfo) -> None:
    for name, kind in _ONLY_FOR.items():
        if config[name] and info.encoder.kind != kind:
            raise InputError(f"augment.{name} is for {kind}, and this data is {info.encoder.kind}.")


def augment(key: jax.Array, inputs: jax.Array, info: DatasetInfo, config: ConfigDict) -> jax.Array:
    """Standardises a batch of encoded inputs, and changes each example on its own.

    Args:
      config: the `augment` group.
    """
    if config.rotate:
        inputs = rotate(jax.random.fold_in(key, 1), inputs, config.rotate)
    inputs = info.standardise(inputs)
    if config.drop:
        kept = jax.random.bernoulli(jax.random.fold_in(key, 2), 1 - config.drop, inputs.shape[:-1])
        inputs = jnp.where(kept[..., None], inputs / (1 - config.drop), 0)
    return move_pixels(key, inputs, config) if info.encoder.kind == "images" else inputs


def rotate(key: jax.Array, poses: jax.Array, degrees: float) -> jax.Array:
    """Turns clips [examples, frames, joints, any × 4] as if the camera stood elsewhere.

    The turn is up to `degrees` about y, which is upright, and up to a third of that about x and z.
    """
    angles = degrees * jax.random.uniform(key, (len(poses), 3), minval=-1) / jnp.array([[1, 3, 3]])
    turns = Rotation.from_euler("yxz", angles, degrees=True).as_matrix()
    joints = poses.reshape(len(poses), -1, 4)
    return joints.at[..., :3].set(joints[..., :3] @ turns.mT).reshape(poses.shape)


def move_pixels(key: jax.Array, images: jax.Array, config: ConfigDict) -> jax.Array:
    """Shifts, flips and cuts out of standardised images [examples, height, width, channels]."""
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
