"""The active convolution."""

import flax.linen as nn
import jax
from jax.tree_util import Partial

from sacnn.graph import Window
from sacnn.layers.on_grid import GridLayer
from sacnn.ops.bilinear import slide_displaced


class ActiveConv(GridLayer):
    """A convolution of images whose taps learn where to stand (Jeon and Kim 2017).

        y(i) = Σ_p x(i + p + δ_p) W_p + b

    over the taps p, with x read bilinearly. The parameters are `kernel` W [*kernel_size, in, out],
    `offsets` δ [*kernel_size, 2], in pixels down and to the right and at first zero, and `bias`.
    """

    @nn.nowrap
    def _convolver(self, x: jax.Array, window: Window) -> Partial:
        size, channels = window.kernel_size, x.shape[-1]
        kernel = self._weights(
            "kernel", *size, channels, self.features, fan_in=window.taps * channels
        )
        offsets = self._param("offsets", nn.initializers.zeros, *size, 2).reshape(1, -1, 2, 1)

        def convolve(kernel: jax.Array, offsets: jax.Array, x: jax.Array) -> jax.Array:
            return slide_displaced(window, x, kernel, offsets, self.precision)

        return Partial(convolve, kernel, offsets)
