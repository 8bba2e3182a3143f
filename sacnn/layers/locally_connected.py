"""The locally connected layer."""

import flax.linen as nn
import jax
from jax import lax
from jax.tree_util import Partial

from sacnn.graph import Graph
from sacnn.layers.on_graph import GraphLayer, on_each_graph
from sacnn.ops.neighbours import gather_neighbours, to_cells, to_vertices


class LocallyConnected(GraphLayer):
    """A weight matrix for each edge of one graph (LCN; Bruna et al. 2014).

        y_i = Σ_j x_j W_ji + b

    over the edges j -> i, self loops included. The parameters are `kernel` W [edges, in, out], in
    the order of `graph.edges`, and `bias`.
    """

    takes_stacks = False

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        edges, (vertices, channels) = len(graph.edges.senders), x.shape[-2:]
        fan_in = channels * max(edges / vertices, 1)
        kernel = self._weights("kernel", edges, channels, self.features, fan_in=fan_in)

        def by_edge(kernel: jax.Array, x: jax.Array, graph: Graph) -> jax.Array:
            messages = self._dot(x.swapaxes(0, 1)[graph.edges.senders], kernel)
            return jax.ops.segment_sum(messages, graph.edges.receivers, vertices).swapaxes(0, 1)

        def by_row(kernel: jax.Array, x: jax.Array, graph: Graph) -> jax.Array:
            # Each row of the table is one product, of [examples, m × in] and [m × in, out].
            signals = x.transpose(1, 2, 0).reshape(1, vertices, -1)
            neighbours = gather_neighbours(graph.tables, signals)[0]
            neighbours = neighbours.reshape(len(neighbours), -1, len(x))
            y = self._dot(neighbours.mT, lax.collapse(to_cells(kernel, graph), 1, 3))
            y = to_vertices(lax.collapse(y, 1)[None], graph.tables.incoming)
            return y.reshape(vertices, len(x), self.features).swapaxes(0, 1)

        def convolve(kernel: jax.Array, x: jax.Array, graph: Graph) -> jax.Array:
            # `by_edge` moves edges × examples × out values about, and `by_row` edges × in × out.
            return (by_row if 2 * channels <= len(x) else by_edge)(kernel, x, graph)

        return on_each_graph(Partial(convolve, kernel), x, graph, self._bias())
