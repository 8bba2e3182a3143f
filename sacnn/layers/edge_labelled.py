"""What the convolutions that read a label on each edge share."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.tree_util import Partial

from sacnn.graph import Graph
from sacnn.graph.tables import PADDING
from sacnn.layers.layer import check_order
from sacnn.layers.on_graph import GraphLayer, on_each_graph
from sacnn.ops.aggregation import aggregate_and_mix, to_mean
from sacnn.ops.devices import per_device, whole
from sacnn.ops.narrow import convolve_narrow, is_narrow
from sacnn.ops.neighbours import to_cells


class EdgeLabelled(GraphLayer):
    """y_i = x_i R + mean_j Σ_k w_k(e_ji) x_j W_k + b, over the edges j -> i that were given.

    The label e_ji is the graph's edge features, or without any (d_j^-½, d_i^-½), where d is one
    more than half the number of edges at a vertex. Besides those of w, the parameters are
    `kernel` W [kernels, in, out], `root` R [in, out] and `bias`.

    Attributes:
      kernels: the number of weight matrices W_k.
    """

    kernels: int = 9

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        check_order("kernels", self.kernels)
        channels = x.shape[-1]
        kernel = self._weights("kernel", self.kernels, channels, self.features, fan_in=channels)
        root = self._weights("root", channels, self.features, fan_in=2 * channels)
        given = (graph.edges.senders != PADDING) & ~graph.edges.added
        labels = _labels(given, graph)
        weigh = self._weigher(
            *_spread(lax.collapse(whole(labels), 0, -1), whole(given).reshape(-1, 1))
        )

        def convolve(
            kernel: jax.Array,
            root: jax.Array,
            weigh: Partial,
            x: jax.Array,
            graph: Graph,
            labels: jax.Array,
            given: jax.Array,
        ) -> jax.Array:
            incoming, given = graph.tables.incoming, to_cells(given, graph)
            weights = weigh(lax.collapse(to_cells(labels, graph), 0, 2).T)
            weights = weights.reshape(-1, *given.shape) * given[None]
            if is_narrow(x):
                y = convolve_narrow(incoming, x, weights, kernel, self.precision)
            else:
                shared = weights[:, None]
                y = aggregate_and_mix(graph.tables, x, lambda *_: shared, kernel, self.precision)
            return to_mean(y, incoming, given) + self._dot(x, root)

        return on_each_graph(
            Partial(convolve, kernel, root, weigh), x, graph, self._bias(), labels, given
        )

    @nn.nowrap
    def _weigher(self, mean: jax.Array, deviation: jax.Array) -> Partial:
        """Declares w, which maps labels [label size, edges] to weights [kernels, edges].

        Args:
          mean, deviation: [label size] of the labels, so that w can start where they lie.
        """
        raise NotImplementedError


def _labels(given: jax.Array, graph: Graph) -> jax.Array:
    """[..., edges, label size]."""
    if graph.edges.features is not None:
        return graph.edges.features
    if given.ndim > 1:
        return per_device(Partial(jax.vmap(_labels)), given, graph)
    ends = jnp.stack([graph.edges.senders, graph.edges.receivers], 1)
    degrees = jnp.ones(len(graph.vertex_mask)).at[ends].add(given[:, None] / 2)
    return lax.rsqrt(degrees)[ends]


def _spread(labels: jax.Array, given: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The mean and deviation of the given edges' labels. A constant gets the deviation 1."""
    mean, deviation = jnp.mean(labels, 0, where=given), jnp.std(labels, 0, where=given)
    return jnp.nan_to_num(mean), jnp.where(deviation > 1e-3 * abs(mean), deviation, 1)
