"""The structure-aware convolution on a graph."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax

from sacnn.errors import InputError
from sacnn.graph import Graph
from sacnn.layers.structure_aware import StructureAware, add_bias
from sacnn.ops.convolution import convolve
from sacnn.ops.narrow import convolve_narrow, is_narrow
from sacnn.ops.structures import wide

_TYPICAL_EDGES = 256


class SAGraphConv(StructureAware):
    """Structure-aware convolution on a graph (Chang et al. 2018).

    `StructureAware` gives the equation and the other options.

    Attributes:
      order: the number of basis functions, and of slots unless the graph is a grid.
    """

    order: int = 9

    @nn.compact
    def __call__(self, x: jax.Array, graph: Graph) -> jax.Array:
        """Convolves x [..., vertices, in] to [..., vertices, features].

        With a stack of graphs x is [graphs, ..., vertices, in]. What it holds on padding
        vertices is ignored, and the output there is zero.
        """
        if not isinstance(graph, Graph):
            raise InputError(f"graph must be a sacnn.Graph; got {type(graph).__name__}.")
        x = self._promote(x)
        *stack, vertices = graph.vertex_mask.shape
        if x.ndim < len(stack) + 2 or [*x.shape[: len(stack)], x.shape[-2]] != [*stack, vertices]:
            expected = ", ".join(map(str, [*stack, "...", vertices, "channels"]))
            raise InputError(f"For this graph x must have shape [{expected}]; got {x.shape}.")
        filter_ = self._filter(self.order, x.shape[-1])
        slots = jnp.where(graph.num_slots > 0, graph.num_slots, self.order).astype(wide(x.dtype))
        anchors = graph.edges.relations
        if anchors is None:
            anchors = self._anchors(graph.edges.slots, slots[..., None])
        anchors = anchors.astype(slots.dtype)

        degree = graph.num_edges.sum() / graph.num_vertices.sum()
        coefficients, metric, bias = self._parameters(
            filter_, _typical(anchors, graph), slots.max(), degree
        )

        def on_graph(x: jax.Array, graph: Graph, anchors: jax.Array, slots: jax.Array) -> jax.Array:
            examples = lax.collapse(x[None], 0, -2)
            cells = jnp.append(anchors, 0)[graph.table_edges]
            if is_narrow(filter_, len(examples)):
                y = convolve_narrow(filter_, graph.tables.incoming, examples, coefficients, cells)
            else:
                arrays = examples, examples, coefficients, metric, cells, slots
                y = convolve(filter_, graph.tables, *arrays, self.custom_vjp)
            y = y.reshape(*x.shape[:-1], self.features)
            real = jnp.broadcast_to(graph.vertex_mask[:, None], y.shape)
            return jnp.where(real, add_bias(y, bias), 0)

        for _ in stack:
            on_graph = jax.vmap(on_graph)
        return on_graph(x, graph, anchors, slots)


def _typical(anchors: jax.Array, graph: Graph) -> jax.Array:
    """The anchors of a fixed sample of the real edges."""
    if anchors.size == 0:
        return jnp.zeros(1)
    real = (graph.edges.senders >= 0).ravel()
    return jax.random.choice(jax.random.key(0), anchors.ravel(), (_TYPICAL_EDGES,), p=real * 1.0)
