"""Reads images between their pixels, with zeros beyond the border."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from sacnn.errors import InputError
from sacnn.graph import Window
from sacnn.ops.neighbours import take_rows
from sacnn.ops.tiling import map_tiles, rows_per_tile

_MARGIN = 2
_FEW_CHANNELS = 4


class Places(NamedTuple):
    """Points in images, each field [examples, ...].

    Attributes:
      pixels: the number of the pixel above and to the left, in the image with its margin.
      down, right: how far the point is past that pixel, from 0 to 1.
    """

    pixels: jax.Array
    down: jax.Array
    right: jax.Array


def locate(rows: jax.Array, columns: jax.Array, height: int, width: int) -> Places:
    """The points at these fractional rows and columns."""
    top, left = jnp.floor(rows), jnp.floor(columns)
    row, column = (
        jnp.clip(whole, -_MARGIN, size).astype(jnp.int32) + _MARGIN
        for whole, size in ((top, height), (left, width))
    )
    return Places(row * (width + 2 * _MARGIN) + column, rows - top, columns - left)


@jax.custom_vjp
def read(images: jax.Array, places: Places) -> jax.Array:
    """[examples, height, width, channels] -> [examples, ..., channels]."""
    a, b, c, d = _corners(images, places.pixels)
    down, right = places.down[..., None], places.right[..., None]
    upper, lower = a + right * (b - a), c + right * (d - c)
    return (upper + down * (lower - upper)).astype(images.dtype)


def _rows(images: jax.Array, pixels: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
    """The images with their margins as [pixels, channels], and each corner's rows in that."""
    padded = jnp.pad(images, ((0, 0), (_MARGIN,) * 2, (_MARGIN,) * 2, (0, 0)))
    examples, height, width, _ = padded.shape
    first = height * width * jnp.arange(examples).reshape(-1, *[1] * (pixels.ndim - 1)) + pixels
    return lax.collapse(padded, 0, 3), [first + step for step in (0, 1, width, width + 1)]


def _corners(images: jax.Array, pixels: jax.Array) -> list[jax.Array]:
    rows, corners = _rows(images, pixels)
    return [take_rows(rows, corner) for corner in corners]


def _backward(saved: tuple[jax.Array, Places], dy: jax.Array) -> tuple[jax.Array, Places]:
    """JAX's own takes its sums over the channels, and joins its scatters, several times slower."""
    images, (pixels, down, right) = saved
    dy, ones = dy.astype(down.dtype), jnp.ones(dy.shape[-1], down.dtype)
    a, b, c, d = (jnp.dot(v * dy, ones, precision="highest") for v in _corners(images, pixels))
    twist = a - b - c + d
    d_places = Places(None, c - a + right * twist, b - a + down * twist)  # type: ignore[arg-type]

    rows, corners = _rows(images, pixels)
    shares = [tall * wide for tall in (1 - down, down) for wide in (1 - right, right)]
    d_rows = jnp.zeros_like(rows, dy.dtype)
    for corner, share in zip(corners, shares, strict=True):
        d_rows = d_rows.at[corner].add(
            share[..., None] * dy, mode="promise_in_bounds", wrap_negative_indices=False
        )
    (d_images,) = jax.linear_transpose(lambda x: _rows(x, pixels)[0], images)(
        d_rows.astype(images.dtype)
    )
    return d_images, d_places


read.defvjp(lambda images, places: (read(images, places), (images, places)), _backward)


def slide_displaced(
    window: Window, x: jax.Array, kernel: jax.Array, offsets: jax.Array, precision: Any
) -> jax.Array:
    """A convolution whose taps are moved off the grid, a few examples at a time.

    Args:
      x: [examples, height, width, in].
      kernel: [*kernel_size, in, out].
      offsets: [examples or 1, taps, 2, output positions or 1].
    """
    if len(window.axes) != 2:
        raise InputError(f"kernel_size must have two axes here; got {window.kernel_size}.")
    window.check_size()
    down, across = (axis.positions().T for axis in window.axes)
    rows, columns = (
        a.reshape(1, window.taps, -1)
        for a in np.broadcast_arrays(down[:, None, :, None], across[None, :, None, :])
    )
    places = locate(rows + offsets[:, :, 0], columns + offsets[:, :, 1], *x.shape[1:3])
    places = jax.tree.map(lambda a: jnp.broadcast_to(a, (len(x), *a.shape[1:])), places)

    @jax.checkpoint
    def tile(arrays: tuple[jax.Array, Places]) -> jax.Array:
        taps, matrices = read(*arrays), lax.collapse(kernel, 0, 2).astype(x.dtype)
        if x.shape[-1] <= _FEW_CHANNELS:
            return jnp.einsum("btnc,tco->bno", taps, matrices, precision=precision)
        # A product for each tap. Joining the taps first would stop `read` from vectorising.
        return sum(jnp.unstack(jnp.matmul(taps, matrices[None], precision=precision), axis=1))  # type: ignore[return-value]

    limit = rows_per_tile(4 * window.taps, 1, max(kernel.shape[2:])) // rows.shape[2]
    return map_tiles(tile, (x, places), max(limit, 1), axis=0)
