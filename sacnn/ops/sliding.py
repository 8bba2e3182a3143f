"""Ordinary convolutions over a `Window`."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph import Window

_GRADIENT_PARTS = 4


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 3))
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


@slide.defjvp
def _slide_jvp(window: Window, precision: Any, primals: tuple, tangents: tuple) -> tuple:
    """Transposed, this takes the kernel's gradient in parts, which a CPU's cores can share."""
    (x, kernel), (dx, d_kernel) = primals, tangents
    apply = functools.partial(slide.fun, window, precision=precision)
    in_parts = jax.default_backend() == "cpu" and len(x) >= 2 * _GRADIENT_PARTS
    parts = jnp.array_split(x, _GRADIENT_PARTS if in_parts else 1)
    return apply(x, kernel), apply(dx, kernel) + jnp.concatenate(
        [apply(p, d_kernel) for p in parts]
    )
