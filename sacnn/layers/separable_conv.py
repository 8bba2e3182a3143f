"""The depthwise separable convolution."""

import flax.linen as nn
import jax
from jax.tree_util import Partial

from sacnn.graph import Window
from sacnn.layers.on_grid import GridLayer
from sacnn.ops.depthwise import slide_depthwise


class SeparableConv(GridLayer):
    """A filter for each channel, then a mixture of the channels (Chollet 2017).

        y(i) = (Σ_p x(i + p) ⊙ d_p) W + b

    over the taps p. The parameters are `depthwise` d [*kernel_size, in], `pointwise` W [in, out]
    and `bias`.
    """

    @nn.nowrap
    def _convolver(self, x: jax.Array, window: Window) -> Partial:
        channels = x.shape[-1]
        depthwise = self._weights("depthwise", *window.kernel_size, channels, fan_in=window.taps)
        pointwise = self._weights("pointwise", channels, self.features, fan_in=channels)

        def convolve(depthwise: jax.Array, pointwise: jax.Array, x: jax.Array) -> jax.Array:
            return self._dot(slide_depthwise(window, x, depthwise), pointwise)

        return Partial(convolve, depthwise.reshape(-1, channels), pointwise)
