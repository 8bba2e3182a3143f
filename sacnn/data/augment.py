"""Random changes to a batch, on the device."""

import functools

import jax
import jax.numpy as jnp
from jax.scipy.spatial.transform import Rotation
from jax.tree_util import Partial
from ml_collections import ConfigDict

from sacnn.data.dataset import DatasetInfo
from sacnn.errors import InputError
from sacnn.ops import bilinear
from sacnn.ops.devices import per_device

_ONLY_FOR = {
    **dict.fromkeys(("shift", "flip", "cutout", "zoom", "colour"), ("images",)),
    "rotate": ("images", "poses"),
}


def check_augmentation(config: ConfigDict, info: DatasetInfo) -> None:
    kind = info.encoder.kind
    for name, kinds in _ONLY_FOR.items():
        if config[name] and kind not in kinds:
            raise InputError(f"augment.{name} is for {' or '.join(kinds)}; this data is {kind}.")


def augment(key: jax.Array, inputs: jax.Array, info: DatasetInfo, config: ConfigDict) -> jax.Array:
    """Standardises a batch of encoded inputs, and changes each example on its own.

    Args:
      config: the `augment` group.
    """
    are_images = info.encoder.kind == "images"
    if config.rotate or config.zoom:
        turn = functools.partial(warp, zoom=config.zoom) if are_images else rotate
        inputs = turn(jax.random.fold_in(key, 1), inputs, config.rotate)
    inputs = info.standardise(inputs)
    if config.colour:
        inputs = recolour(jax.random.fold_in(key, 4), inputs, config.colour)
    if config.drop:
        kept = jax.random.bernoulli(jax.random.fold_in(key, 2), 1 - config.drop, inputs.shape[:-1])
        inputs = jnp.where(kept[..., None], inputs / (1 - config.drop), 0)
    return move_pixels(key, inputs, config) if are_images else inputs


def rotate(key: jax.Array, poses: jax.Array, degrees: float) -> jax.Array:
    """Turns clips [examples, frames, joints, any × 4] as if the camera stood elsewhere.

    The turn is up to `degrees` about y, which is upright, and up to a third of that about x and z.
    """
    angles = degrees * jax.random.uniform(key, (len(poses), 3), minval=-1) / jnp.array([[1, 3, 3]])
    turns = Rotation.from_euler("yxz", angles, degrees=True).as_matrix()
    return per_device(Partial(_turn_joints), poses, turns)


def _turn_joints(poses: jax.Array, turns: jax.Array) -> jax.Array:
    joints = poses.reshape(len(poses), -1, 4)
    return joints.at[..., :3].set(joints[..., :3] @ turns.mT).reshape(poses.shape)


def warp(key: jax.Array, images: jax.Array, degrees: float, zoom: float) -> jax.Array:
    """Turns images about their centres, and stretches each axis by a share of up to `zoom`."""
    examples, *shape, _ = images.shape
    draws = jax.random.uniform(key, (3, examples, 1, 1), minval=-1)
    angle, (tall, wide) = jnp.radians(degrees) * draws[0], 1 + zoom * draws[1:]
    down, right = (axis[None] for axis in jnp.indices(shape))
    down, right = tall * (down - (shape[0] - 1) / 2), wide * (right - (shape[1] - 1) / 2)
    cosine, sine = jnp.cos(angle), jnp.sin(angle)
    turned = cosine * down - sine * right, sine * down + cosine * right
    rows, columns = (
        jnp.clip(p + (n - 1) / 2, 0, n - 1) for p, n in zip(turned, shape, strict=True)
    )
    places = bilinear.locate(rows, columns, *shape)
    return per_device(Partial(bilinear.read), images.astype(jnp.float32), places)


def recolour(key: jax.Array, images: jax.Array, strength: float) -> jax.Array:
    """Changes the saturation, and each channel's contrast and level, of standardised images."""
    examples, *_, channels = images.shape
    draws = strength * jax.random.uniform(key, (3, examples, 1, 1, channels), minval=-1)
    saturation, contrast, level = 1 + draws[0, ..., :1], 1 + draws[1], draws[2]
    grey = images.mean(-1, keepdims=True)
    return (grey + saturation * (images - grey)) * contrast + level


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
        sources = _reflect(rows + down, height), _reflect(from_columns, width)
        images = per_device(Partial(_take_pixels), images, *sources)

    if config.cutout:
        top, left = (
            jax.random.randint(axis_key, (examples, 1), 0, size) - config.cutout // 2
            for axis_key, size in zip(jax.random.split(cutout_key), (height, width), strict=True)
        )
        in_rows = (rows >= top) & (rows < top + config.cutout)
        in_columns = (columns >= left) & (columns < left + config.cutout)
        images = jnp.where(in_rows[:, :, None, None] & in_columns[:, None, :, None], 0, images)
    return images


def _take_pixels(images: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    """Each image at its own rows [examples, height] and columns [examples, width]."""
    return images[jnp.arange(len(images))[:, None, None], rows[:, :, None], columns[:, None, :]]


def _reflect(positions: jax.Array, size: int) -> jax.Array:
    """Mirrors positions beyond the border back into the image."""
    positions %= 2 * size
    return jnp.minimum(positions, 2 * size - 1 - positions)
