"""What every convolution on a grid shares: `nn.Conv`'s window."""

import dataclasses
import numbers
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import PaddingLike
from jax import lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph.checks import per_axis
from sacnn.graph.window import Axis, Window, check_kernel
from sacnn.layers.layer import Layer, add_bias
from sacnn.ops.devices import per_device

_PAD_MODES = {"CIRCULAR": "wrap", "REFLECT": "reflect"}


class GridLayer(Layer):
    """A convolution of [..., *grid, in] to [..., *output grid, features].

    Attributes:
      kernel_size, strides, padding, kernel_dilation: as in `nn.Conv`.
    """

    kernel_size: int | Sequence[int] = (3, 3)
    strides: int | Sequence[int] | None = 1
    padding: PaddingLike = "SAME"
    _: dataclasses.KW_ONLY
    kernel_dilation: int | Sequence[int] | None = 1

    @nn.compact
    def __call__(self, inputs: ArrayLike) -> jax.Array:
        inputs, kernel = self._promote(inputs), check_kernel(self.kernel_size)
        rank = len(kernel)
        if rank >= inputs.ndim:
            raise InputError(
                f"kernel_size {self.kernel_size} needs inputs with {rank} grid axes and a channel "
                f"axis; got shape {inputs.shape}."
            )
        x, window = self._place_window(lax.collapse(inputs[None], 0, -rank - 1), kernel)
        y = per_device(self._convolver(x, window), x)
        y = y.reshape(*inputs.shape[: -rank - 1], *window.output_shape, self.features)
        return add_bias(y, self._bias())

    @nn.nowrap
    def _convolver(self, x: jax.Array, window: Window) -> Partial:
        """Declares the parameters, other than the bias, for inputs like x [examples, *grid, in].

        Returns:
          The function from some such examples to [examples, ..., features], for `per_device`.
        """
        raise NotImplementedError

    @nn.nowrap
    def _place_window(self, x: jax.Array, kernel: Sequence[int]) -> tuple[jax.Array, Window]:
        """The window over x [examples, *grid, in], and x with any padding that is not zeros."""
        rank = len(kernel)
        strides, dilations = (
            per_axis(name, 1 if sizes is None else sizes, rank)
            for name, sizes in (
                ("strides", self.strides),
                ("kernel_dilation", self.kernel_dilation),
            )
        )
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
        if not all(isinstance(margin, numbers.Integral) for margin in lows + highs):
            raise InputError(f"padding must be whole numbers; got {self.padding}.")
        axes = map(Axis, x.shape[1:-1], kernel, strides, dilations, lows, highs, strict=True)
        window = Window(tuple(axes))
        if 0 in window.output_shape:
            raise InputError(f"A window of {reaches} does not fit in a grid of {x.shape[1:-1]}.")
        return x, window
