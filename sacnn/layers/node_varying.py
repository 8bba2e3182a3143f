"""The node-varying graph filter."""

import dataclasses
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from sacnn.errors import InputError, choose
from sacnn.graph import Graph
from sacnn.graph.cache import Derived
from sacnn.graph.checks import check_count
from sacnn.graph.groups import degree_groups
from sacnn.graph.spectrum import spectral_radius
from sacnn.layers.layer import check_order
from sacnn.layers.on_graph import GraphLayer, check_graph, on_each_graph
from sacnn.ops.neighbours import take_rows
from sacnn.ops.shift import Shift, recur

SHIFTS = ("adjacency", "laplacian")
_RADIUS = Derived("radius", spectral_radius, (), (), np.float32)


class NodeVaryingFilter(GraphLayer):
    """A polynomial of the graph's shift, with taps for each group of vertices (Gama et al. 2018).

        y_i = Σ_k (S^k x)_i H_k,g(i) + b

    for k = 0..taps - 1, where g(i) is vertex i's group. One group gives the shift-invariant
    filter, and one for each vertex the fully node-varying. S is applied along the edges that were
    given, and S^k is never formed. The parameters are `kernel` H [taps, groups, in, out] and
    `bias`.

    Attributes:
      taps: K.
      groups: B, for the groups of `degree_groups`; or [vertices] your own, numbered from 0.
      shift: `adjacency` for A / λ_max, or `laplacian` for I - D^-½ A D^-½, where D has the
        out-degrees. Gradients treat λ_max as a constant.
    """

    features: int = 1
    _: dataclasses.KW_ONLY
    taps: int = 5
    groups: int | Sequence[int] = 1
    shift: str = "adjacency"

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        check_order("taps", self.taps)
        choose("shift", self.shift, dict.fromkeys(SHIFTS))
        vertices, channels = x.shape[-2:]
        shape = self.taps, self._group_count(vertices), channels, self.features
        kernel = self._weights("kernel", *shape, fan_in=self._gains() * channels)

        def convolve(kernel: jax.Array, x: jax.Array, graph: Graph) -> jax.Array:
            shift = Shift.adjacency(graph)
            if self.shift == "adjacency":
                shift = shift._replace(weights=shift.weights / _RADIUS.of(graph))
            else:
                shift = shift.normalised(shift.out_degrees())

            def advance(k: int, previous: jax.Array, term: jax.Array) -> jax.Array:
                return shift(term) if self.shift == "adjacency" else term - shift(term)

            terms = recur(advance, x.swapaxes(0, 1), self.taps)
            return self._mix(terms, kernel, graph).swapaxes(0, 1)

        return on_each_graph(Partial(convolve, kernel), x, graph, self._bias())

    @nn.nowrap
    def prepare(self, graph: Graph) -> Graph:
        """The graph with λ_max and its groups, so that `jit` need not ask the host for them."""
        check_graph(graph, one_graph_for="prepare")
        if self.shift == "adjacency":
            graph = _RADIUS.attach(graph)
        if not np.ndim(self.groups) and self._group_count(len(graph.vertex_mask)) > 1:
            graph = self._degree_groups(graph).attach(graph)
        return graph

    @nn.nowrap
    def _mix(self, terms: list[jax.Array], kernel: jax.Array, graph: Graph) -> jax.Array:
        """For each tap [vertices, examples, in] -> [vertices, examples, out]."""
        if kernel.shape[1] == 1:
            return self._dot(jnp.concatenate(terms, -1), lax.collapse(kernel, 0, 3))
        own = np.ndim(self.groups)
        groups = jnp.asarray(self.groups) if own else self._degree_groups(graph).of(graph)
        pairs = zip(terms, kernel, strict=True)
        return jnp.asarray(sum(self._dot(term, take_rows(taps, groups)) for term, taps in pairs))

    @nn.nowrap
    def _gains(self) -> np.ndarray:
        """Each power of the Laplacian may double a signal, so later taps start small."""
        gains = np.full(self.taps, self.taps)
        if self.shift == "laplacian":
            gains = 2 * 4.0 ** np.minimum(np.arange(self.taps), 60)
        return gains.reshape(-1, 1, 1, 1)

    @nn.nowrap
    def _group_count(self, vertices: int) -> int:
        if not np.ndim(self.groups):
            return check_count("groups", self.groups, most=vertices)
        groups = np.asarray(self.groups)
        valid = groups.shape == (vertices,) and groups.dtype.kind in "iu"
        if not valid or not 0 <= groups.min() <= groups.max() < vertices:
            raise InputError(
                f"groups must be a count, or a whole number from 0 to {vertices - 1} for each of "
                f"the {vertices} vertices."
            )
        return int(groups.max()) + 1

    @nn.nowrap
    def _degree_groups(self, graph: Graph) -> Derived:
        vertices = len(graph.vertex_mask)
        count = self._group_count(vertices)
        return Derived("groups", degree_groups, (count,), (vertices,), np.int32)
