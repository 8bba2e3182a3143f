"""The dynamic filter, or feature-steered, convolution."""

import flax.linen as nn
import jax
from jax import lax
from jax.tree_util import Partial

from sacnn.graph import Graph
from sacnn.graph.tables import PADDING
from sacnn.layers.layer import check_order
from sacnn.layers.on_graph import GraphLayer, on_each_graph
from sacnn.ops.aggregation import aggregate_and_mix, to_mean
from sacnn.ops.softmax import softmax_over_rows


class DynamicFilterConv(GraphLayer):
    """Assigns each neighbour to weight matrices by its features (DFN; Verma et al. 2018).

        y_i = mean_j Σ_k q_k(x_i, x_j) x_j W_k + b,    q = softmax((x_j - x_i) U + c)

    over the edges j -> i, self loops included. The parameters are `kernel` W [kernels, in, out],
    `steering` U [in, kernels], `steering_bias` c [kernels] and `bias`.

    Attributes:
      kernels: the number of weight matrices.
    """

    kernels: int = 9

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        check_order("kernels", self.kernels)
        channels = x.shape[-1]
        kernel = self._weights("kernel", self.kernels, channels, self.features, fan_in=channels)
        steering = self._weights("steering", channels, self.kernels, fan_in=channels)
        steering_bias = self._param("steering_bias", nn.initializers.zeros, self.kernels)

        def weigh(
            steering: jax.Array, bias: jax.Array, neighbours: jax.Array, own: jax.Array
        ) -> jax.Array:
            # With the kernels on the major axis, the softmax fills whole vector registers.
            differences = lax.collapse(neighbours - own[:, :, None], 0, 3)
            logits = self._dot(differences, steering).T + bias[:, None]
            return softmax_over_rows(logits).reshape(self.kernels, *neighbours.shape[:3])

        def convolve(kernel: jax.Array, weigh: Partial, x: jax.Array, graph: Graph) -> jax.Array:
            incoming = graph.tables.incoming
            y = aggregate_and_mix(graph.tables, x, weigh, kernel, self.precision)
            return to_mean(y, incoming, incoming.indices != PADDING)

        steer = Partial(weigh, steering, steering_bias)
        return on_each_graph(Partial(convolve, kernel, steer), x, graph, self._bias())
