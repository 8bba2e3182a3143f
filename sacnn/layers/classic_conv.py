"""The ordinary convolution."""

import flax.linen as nn
import jax
from jax.tree_util import Partial

from sacnn.graph import Window
from sacnn.layers.on_grid import GridLayer
from sacnn.ops.sliding import slide


class ClassicConv(GridLayer):
    """The ordinary convolution (LeCun et al. 1998), with the parameters of `nn.Conv`.

        y(i) = Σ_p x(i + p) W_p + b

    over the taps p. The parameters are `kernel` W [*kernel_size, in, out] and `bias`.
    """

    @nn.nowrap
    def _convolver(self, x: jax.Array, window: Window) -> Partial:
        init = self.kernel_init or nn.linear.default_kernel_init
        kernel = self._param("kernel", init, *window.kernel_size, x.shape[-1], self.features)
        return Partial(lambda kernel, x: slide(window, x, kernel, self.precision), kernel)
