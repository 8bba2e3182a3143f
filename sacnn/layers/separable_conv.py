"""The depthwise separable convolution."""

import flax.linen as nn
import jax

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
    def _convolve(self, x: jax.Array, window: Window) -> jax.Array:
        channels = x.shape[-1]
        depthwise = self._weights("depthwise", *window.kernel_size, channels, fan_in=window.taps)
        pointwise = self._weights("pointwise", channels, self.features, fan_in=channels)
        return self._dot(slide_depthwise(window, x, depthwise.reshape(-1, channels)), pointwise)
