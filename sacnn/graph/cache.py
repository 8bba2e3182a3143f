"""Values that SciPy works out from a graph's edges, for layers that may run under `jit`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sacnn.graph.edges import given_matrix
from sacnn.graph.graph import Graph


class Derived(NamedTuple):
    """The array `compute(adjacency, *arguments)`.

    Attributes:
      name: with the arguments, its key in `Graph.cache` and in a run folder.
    """

    name: str
    compute: Callable[..., np.ndarray]
    arguments: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: Any

    @property
    def key(self) -> str:
        return "_".join([self.name, *map(str, self.arguments)])

    def of(self, graph: Graph) -> jax.Array:
        """From the graph's cache; or else from the host, which a traced graph asks at each call."""
        if graph.cache and self.key in graph.cache:
            return graph.cache[self.key]
        edges, vertices = graph.edges, graph.vertex_mask.shape[-1]

        def on_host(*arrays: Any) -> np.ndarray:
            contents = ((np.asarray(a).tobytes(), a.dtype) for a in arrays)
            return _compute(self, vertices, *contents)

        arrays = edges.senders, edges.receivers, edges.weights, edges.added
        if not any(isinstance(array, jax.core.Tracer) for array in arrays):
            return jnp.asarray(on_host(*arrays))
        result = jax.ShapeDtypeStruct(self.shape, self.dtype)
        arrays = jax.lax.stop_gradient(arrays)
        return jax.pure_callback(on_host, result, *arrays, vmap_method="sequential")

    def attach(self, graph: Graph) -> Graph:
        """The graph, which is not a stack, with this worked out afresh in its cache."""
        value = self.of(graph._replace(cache=None))  # Its edges may have changed since last time.
        return graph._replace(cache={**(graph.cache or {}), self.key: value})


@functools.lru_cache(maxsize=8)
def _compute(derived: Derived, vertices: int, *contents: tuple[bytes, Any]) -> np.ndarray:
    """Takes the edges as bytes, so that the same graph is known again."""
    adjacency = given_matrix(vertices, *(np.frombuffer(*content) for content in contents))
    return np.asarray(derived.compute(adjacency, *derived.arguments), derived.dtype)
