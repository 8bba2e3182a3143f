"""A convolution with one filter for each channel. XLA's own is up to 100 times slower on a CPU."""

import functools
import itertools

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.graph import Window
from sacnn.graph.tables import PADDING
from sacnn.graph.window import Axis
from sacnn.ops.neighbours import take_rows

_UNROLLED_EXAMPLES = 32


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def slide_depthwise(window: Window, x: jax.Array, kernel: jax.Array) -> jax.Array:
    """x [examples, *grid, in] and kernel [taps, in] -> [examples, *output grid, in]."""
    margins = [(0, 0, 0), *((axis.low, axis.high, 0) for axis in window.axes), (0, 0, 0)]
    padded = lax.pad(x, x.dtype.type(0), margins)
    taps = (padded[:, *tap] for tap in itertools.product(*map(_tap_slices, window.axes)))
    products = (v * jnp.broadcast_to(w, v.shape) for v, w in zip(taps, kernel, strict=True))
    return jnp.asarray(sum(products), x.dtype)


def _tap_slices(axis: Axis) -> list[slice]:
    span = (axis.outputs - 1) * axis.stride + 1
    starts = range(0, axis.taps * axis.dilation, axis.dilation)
    return [slice(start, start + span, axis.stride) for start in starts]


def _backward(window: Window, saved: tuple, dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The kernel's gradient takes one pass over x, where JAX's own takes one for each tap."""
    x, kernel = saved
    (dx,) = jax.linear_transpose(lambda x: slide_depthwise.fun(window, x, kernel), x)(dy)
    rows, sources = lax.collapse(x, 0, -1), window.sources(jnp)
    inside, starts = jnp.maximum(sources, 0), jnp.arange(0, len(rows), x[0, ..., 0].size)

    def add_example(total: jax.Array, example: tuple) -> tuple[jax.Array, None]:
        start, dy = example
        return total + take_rows(rows, start + inside) * dy[:, None].astype(total.dtype), None

    zeros = jnp.zeros((len(sources), *kernel.shape), kernel.dtype)
    examples = starts, lax.collapse(dy, 1, -1)
    total, _ = lax.scan(add_example, zeros, examples, unroll=_UNROLLED_EXAMPLES)
    return dx, jnp.where((sources != PADDING)[..., None], total, 0).sum(0)


slide_depthwise.defvjp(lambda window, *saved: (slide_depthwise(window, *saved), saved), _backward)
