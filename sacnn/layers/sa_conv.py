"""The structure-aware convolution on a regular grid."""

import dataclasses
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.typing import PaddingLike
from jax import lax

from sacnn.errors import InputError
from sacnn.graph.window import Axis, Window
from sacnn.layers.structure_aware import StructureAware, add_bias
from sacnn.ops.convolution import Filter, convolve
from sacnn.ops.structures import wide

_PAD_MODES = {"CIRCULAR": "wrap", "REFLECT": "reflect"}


class SAConv(StructureAware):
    """Structure-aware convolution on a grid (Chang et al. 2018), in the place of `nn.Conv`.

    Each position of the window is a vertex i, its taps are the neighbours j, and x_i is the input
    under tap (k - 1) // 2 of each axis. `StructureAware` gives the equation and the other options.

    Attributes:
      kernel_size, strides, padding, kernel_dilation: as in `nn.Conv`.
      order: the number of basis functions; by default, the number of taps.
    """

    kernel_size: int | Sequence[int] = (3, 3)
    strides: int | Sequence[int] | None = 1
    padding: PaddingLike = "SAME"
    _: dataclasses.KW_ONLY
    kernel_dilation: int | Sequence[int] | None = 1
    order: int | None = None

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        """Convolves [..., *grid, in] to [..., *output grid, features]."""
        inputs, kernel = self._promote(inputs), np.atleast_1d(self.kernel_size).tolist()
        rank = len(kernel)
        if not 0 < rank < inputs.ndim:
            raise InputError(
                f"kernel_size {self.kernel_size} needs inputs with {rank} grid axes and a channel "
                f"axis; got shape {inputs.shape}."
            )
        x, window = self._place_window(lax.collapse(inputs[None], 0, -rank - 1), kernel)
        filter_ = self._filter(window.taps if self.order is None else self.order, x.shape[-1])
        slots = jnp.asarray(window.taps, wide(x.dtype))
        anchors = self._anchors(jnp.arange(window.taps), slots)
        coefficients, metric, bias = self._parameters(filter_, anchors, slots, degree=slots)

        if metric is None:
            y = _convolve_folded(filter_, window, x, coefficients, anchors)
        else:
            tables = window.neighbourhoods()
            y = convolve(
                filter_,
                tables,
                lax.collapse(x, 1, -1),
                lax.collapse(_centres(window, x), 1, -1),
                coefficients,
                metric,
                jnp.broadcast_to(anchors, tables.incoming.indices.shape),
                slots,
                self.custom_vjp,
            )
        y = y.reshape(*inputs.shape[: -rank - 1], *window.output_shape, self.features)
        return add_bias(y, bias)

    @nn.nowrap
    def _place_window(self, x: jax.Array, kernel: Sequence[int]) -> tuple[jax.Array, Window]:
        """The window over x [examples, *grid, in], and x with any padding that is not zeros."""
        rank = len(kernel)
        kernel = _per_axis("kernel_size", kernel, rank)
        strides = _per_axis("strides", self.strides, rank)
        dilations = _per_axis("kernel_dilation", self.kernel_dilation, rank)
        reaches = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilations, strict=True)]

        padding = nn.linear.canonicalize_padding(self.padding, rank)
        if isinstance(padding, str):
            if padding in _PAD_MODES:
                margins = [((reach - 1) // 2, reach // 2) for reach in reaches]
                x = jnp.pad(x, [(0, 0), *margins, (0, 0)], mode=_PAD_MODES[padding])
                padding = [(0, 0)] * rank
            elif padding == "CAUSAL" and rank == 1:
                padding = [(reaches[0] - 1, 0)]
            elif padding.upper() in ("SAME", "SAME_LOWER", "VALID"):
                padding = lax.padtype_to_pads(x.shape[1:-1], reaches, strides, padding)
            else:
                raise InputError(
                    "padding must be SAME, VALID, CIRCULAR, REFLECT, CAUSAL (in one dimension) "
                    f"or numbers; got {padding!r}."
                )
        lows, highs = zip(*padding, strict=True)
        window = Window(tuple(map(Axis, x.shape[1:-1], kernel, strides, dilations, lows, highs)))
        if 0 in window.output_shape:
            raise InputError(f"A window of {reaches} does not fit in a grid of {x.shape[1:-1]}.")
        return x, window


def _per_axis(name: str, value: int | Sequence[int] | None, rank: int) -> tuple[int, ...]:
    value = 1 if value is None else value
    values = tuple(np.repeat(value, 1 if np.ndim(value) else rank).tolist())
    if len(values) != rank or min(values) < 1:
        raise InputError(f"{name} must be positive, for each of {rank} axes; got {value}.")
    return values


def _centres(window: Window, x: jax.Array) -> jax.Array:
    """[examples, *output grid, in]: the input under each window's centre tap."""
    margins = [
        (-a.centre, a.centre + (a.outputs - 1) * a.stride + 1 - a.size, 0) for a in window.axes
    ]
    x = lax.pad(x, jnp.zeros((), x.dtype), [(0, 0, 0), *margins, (0, 0, 0)])
    return lax.slice(x, (0,) * x.ndim, x.shape, (1, *(a.stride for a in window.axes), 1))


def _convolve_folded(
    filter_: Filter, window: Window, x: jax.Array, coefficients: jax.Array, anchors: jax.Array
) -> jax.Array:
    """With constant relations, tap p is just the matrix Σ_k h_k(a_p) V_k."""
    kernel = jnp.einsum("kp,kco->pco", filter_.expand(anchors), coefficients, precision="highest")
    kernel = kernel.astype(x.dtype).reshape(*(a.taps for a in window.axes), *kernel.shape[1:])
    grid = tuple(range(1, x.ndim - 1))
    channels_last = (0, x.ndim - 1, *grid)
    kernel_layout = (x.ndim - 1, x.ndim - 2, *range(len(grid)))
    return lax.conv_general_dilated(
        x,
        kernel,
        window_strides=[a.stride for a in window.axes],
        padding=[(a.low, a.high) for a in window.axes],
        rhs_dilation=[a.dilation for a in window.axes],
        dimension_numbers=lax.ConvDimensionNumbers(channels_last, kernel_layout, channels_last),
        precision=filter_.precision,
    )
