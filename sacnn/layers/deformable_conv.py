"""The deformable convolution."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from sacnn.graph import Window
from sacnn.layers.on_grid import GridLayer
from sacnn.ops.bilinear import slide_displaced
from sacnn.ops.sliding import slide


class DeformableConv(GridLayer):
    """A convolution of images whose taps are moved anew at each position (Dai et al. 2017).

        y(i) = Σ_p x(i + p + δ_p(i)) W_p + b,    δ(i) = Σ_p x(i + p) U_p + c

    over the taps p, with x read bilinearly. The parameters are `kernel` W [*kernel_size, in, out],
    `offset_kernel` U [*kernel_size, in, 2 × taps], `offsets` c [*kernel_size, 2] and `bias`.
    Offsets are in pixels down and to the right, and start at zero.
    """

    @nn.nowrap
    def _convolver(self, x: jax.Array, window: Window) -> Partial:
        size, channels, zeros = window.kernel_size, x.shape[-1], nn.initializers.zeros
        kernel = self._weights(
            "kernel", *size, channels, self.features, fan_in=window.taps * channels
        )
        offset_kernel = self._param("offset_kernel", zeros, *size, channels, 2 * window.taps)
        offsets = self._param("offsets", zeros, *size, 2).reshape(1, -1, 2, 1)

        def convolve(
            kernel: jax.Array, offset_kernel: jax.Array, offsets: jax.Array, x: jax.Array
        ) -> jax.Array:
            predicted = slide(window, x, offset_kernel, self.precision)
            predicted = predicted.reshape(len(x), math.prod(window.output_shape), window.taps, 2)
            offsets += jnp.moveaxis(predicted, 1, 3)
            return slide_displaced(window, x, kernel, offsets, self.precision)

        return Partial(convolve, kernel, offset_kernel, offsets)
