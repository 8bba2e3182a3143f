"""Ordinary convolutions over a `Window`."""

from typing import Any

import jax
from jax import lax

from sacnn.graph import Window


def slide(window: Window, x: jax.Array, kernel: jax.Array, precision: Any) -> jax.Array:
    """x [examples, *grid, in] and kernel [taps, in, out] -> [examples, *output grid, out]."""
    grid = tuple(range(1, x.ndim - 1))
    channels_last = (0, x.ndim - 1, *grid)
    kernel_layout = (x.ndim - 1, x.ndim - 2, *range(len(grid)))
    return lax.conv_general_dilated(
        x,
        kernel.astype(x.dtype).reshape(*window.kernel_size, *kernel.shape[-2:]),
        window_strides=[a.stride for a in window.axes],
        padding=[(a.low, a.high) for a in window.axes],
        rhs_dilation=[a.dilation for a in window.axes],
        dimension_numbers=lax.ConvDimensionNumbers(channels_last, kernel_layout, channels_last),
        precision=precision,
    )
