"""The graph convolution of Kipf and Welling."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from sacnn.graph import Graph
from sacnn.layers.on_graph import GraphLayer, on_each_graph
from sacnn.ops.neighbours import to_cells
from sacnn.ops.shift import Shift


class GCNConv(GraphLayer):
    """One weight matrix after a normalised mean of the neighbours (GCN; Kipf and Welling 2017).

        y = D^-½ Ã D^-½ x W + b

    Ã has the edges' weights, and a loop of weight 1 on each vertex that was given none. D has its
    in-degrees. The parameters are `kernel` W [in, out] and `bias`.
    """

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        kernel = self._weights("kernel", x.shape[-1], self.features, fan_in=x.shape[-1])

        def convolve(kernel: jax.Array, x: jax.Array, graph: Graph) -> jax.Array:
            edges, adjacency = graph.edges, Shift.adjacency(graph)
            is_loop = (edges.senders == edges.receivers) & ~edges.added
            lacks_loop = (
                adjacency._replace(weights=to_cells(is_loop * 1.0, graph)).in_degrees() == 0
            )
            degrees = adjacency.in_degrees() + lacks_loop
            shift = adjacency.normalised(degrees)
            diagonal = (lacks_loop / jnp.where(lacks_loop, degrees, 1))[:, None, None]

            def smooth(x: jax.Array) -> jax.Array:
                x = x.swapaxes(0, 1)
                return (shift(x) + diagonal * x).astype(x.dtype).swapaxes(0, 1)

            if self.features < x.shape[-1]:  # The shift is cheaper on the narrower side.
                return smooth(self._dot(x, kernel))
            return self._dot(smooth(x), kernel)

        return on_each_graph(Partial(convolve, kernel), x, graph, self._bias())
