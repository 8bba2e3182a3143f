"""The structure-aware convolution on a graph."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from sacnn.graph import Graph
from sacnn.layers.on_graph import GraphLayer, on_each_graph, over_examples
from sacnn.layers.structure_aware import Relations, StructureAware
from sacnn.ops.convolution import Wiring, convolve
from sacnn.ops.devices import whole
from sacnn.ops.dtypes import wide
from sacnn.ops.filter import Matrices, relations_of_edges
from sacnn.ops.narrow import convolve_narrow, is_narrow
from sacnn.ops.neighbours import to_cells

_TYPICAL_EDGES = 256


class SAGraphConv(StructureAware, GraphLayer):
    """Structure-aware convolution on a graph (Chang et al. 2018).

    `StructureAware` gives the equation and the other options.

    Attributes:
      order: the number of basis functions, and of slots unless the graph is a grid.
    """

    order: int = 9

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        filter_ = self._filter(self.order, x.shape[-1])
        slots = jnp.where(graph.num_slots > 0, graph.num_slots, self.order).astype(wide(x.dtype))
        anchors = graph.edges.relations
        if anchors is None:
            anchors = self._anchors(graph.edges.slots, slots[..., None])
        anchors = anchors.astype(slots.dtype)

        degree = graph.num_edges.sum() / graph.num_vertices.sum()
        matrices = self._parameters(filter_, _typical(anchors, graph), slots.max(), degree)
        if self._is_watched():
            edges = graph.edges.senders, graph.edges.receivers, anchors
            relate = Partial(functools.partial(relations_of_edges, filter_), matrices.metric)
            values = over_examples(relate, graph.vertex_mask.ndim - 1, x, *edges, slots)
            self.sow("intermediates", "relations", Relations(*edges, values))

        def on_graph(
            matrices: Matrices, x: jax.Array, graph: Graph, anchors: jax.Array, slots: jax.Array
        ) -> jax.Array:
            cells = to_cells(anchors, graph)
            if matrices.metric is None and is_narrow(x):
                weights = filter_.expand(cells)
                return convolve_narrow(
                    graph.tables.incoming, x, weights, matrices.coefficients, self.precision
                )
            owners = jnp.concatenate([jnp.arange(x.shape[1]), graph.tables.incoming.hubs])
            wiring = Wiring(graph.tables, owners, cells, slots)
            return convolve(filter_, wiring, matrices, x, self.custom_vjp)

        bound = Partial(on_graph, matrices)
        return on_each_graph(bound, x, graph, self._bias(), anchors, slots)


def _typical(anchors: jax.Array, graph: Graph) -> jax.Array:
    """The anchors of a fixed sample of the real edges."""
    if anchors.size == 0:
        return jnp.zeros(1)
    anchors, real = whole(anchors), whole(graph.edges.senders >= 0).ravel()
    return jax.random.choice(jax.random.key(0), anchors.ravel(), (_TYPICAL_EDGES,), p=real * 1.0)
