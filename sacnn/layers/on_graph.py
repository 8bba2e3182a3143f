"""What every convolution on a graph does before and after its own work."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.errors import InputError
from sacnn.graph import Graph
from sacnn.layers.layer import add_bias


def check_graph(x: jax.Array, graph: Graph, one_graph_for: str = "") -> None:
    """Refuses x unless it is [..., vertices, in], or for a stack [graphs, ..., vertices, in].

    Args:
      one_graph_for: the layer's name, if its parameters belong to one graph.
    """
    if not isinstance(graph, Graph):
        raise InputError(f"graph must be a sacnn.Graph; got {type(graph).__name__}.")
    *stack, vertices = graph.vertex_mask.shape
    if stack and one_graph_for:
        raise InputError(f"{one_graph_for} needs one graph for all examples, not a stack.")
    if x.ndim < len(stack) + 2 or [*x.shape[: len(stack)], x.shape[-2]] != [*stack, vertices]:
        expected = ", ".join(map(str, [*stack, "...", vertices, "channels"]))
        raise InputError(f"For this graph x must have shape [{expected}]; got {x.shape}.")


def on_each_graph(
    convolve: Callable[..., jax.Array], x: jax.Array, graph: Graph, bias: Any, *others: Any
) -> jax.Array:
    """Applies a convolution and its bias. Padding vertices are ignored, and come out as zero.

    Args:
      convolve: (x [examples, vertices, in], one graph, *others) -> [examples, vertices, out].
      others: arrays that, like the graph, have a leading axis for each of a stack's.
    """

    def on_graph(x: jax.Array, graph: Graph, *others: Any) -> jax.Array:
        real = graph.vertex_mask[None, :, None]
        y = convolve(jnp.where(real, lax.collapse(x[None], 0, -2), 0), graph, *others)
        return jnp.where(real, add_bias(y, bias), 0).reshape(*x.shape[:-1], y.shape[-1])

    for _ in graph.vertex_mask.shape[:-1]:
        on_graph = jax.vmap(on_graph)
    return on_graph(x, graph, *others)
