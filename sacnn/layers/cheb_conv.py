"""The Chebyshev convolution."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.tree_util import Partial

from sacnn.graph import Graph
from sacnn.layers.layer import check_order
from sacnn.layers.on_graph import GraphLayer, on_each_graph
from sacnn.ops.shift import Shift, recur


class ChebConv(GraphLayer):
    """Chebyshev polynomials of the Laplacian (ChebNet; Defferrard et al. 2016).

        y = Σ_k T_k(L - I) x W_k + b,    L = I - D^-½ A D^-½

    for k = 0..order - 1, which takes λ_max as 2. A has the edges' weights and no self loops. It
    should be symmetric; if not, D has the out-degrees. The parameters are `kernel` W
    [order, in, out] and `bias`.

    Attributes:
      order: the number of polynomials.
    """

    order: int = 9

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        check_order("order", self.order)
        channels = x.shape[-1]
        shape = self.order, channels, self.features
        kernel = self._weights("kernel", *shape, fan_in=(self.order + 1) / 2 * channels)

        def convolve(kernel: jax.Array, x: jax.Array, graph: Graph) -> jax.Array:
            adjacency = Shift.adjacency(graph, loops=False)
            shift = adjacency.normalised(adjacency.out_degrees())  # I - L

            def advance(k: jax.Array, previous: jax.Array, current: jax.Array) -> jax.Array:
                return -jnp.minimum(k, 2) * shift(current) - previous

            terms = recur(advance, x.swapaxes(0, 1), self.order)
            return self._dot(jnp.concatenate(terms, -1), lax.collapse(kernel, 0, 2)).swapaxes(0, 1)

        return on_each_graph(Partial(convolve, kernel), x, graph, self._bias())
