"""What every convolution on a graph does before and after its own work."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.tree_util import Partial

from sacnn.errors import InputError
from sacnn.graph import Graph
from sacnn.layers.layer import add_bias
from sacnn.ops.devices import per_device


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
    convolve: Partial, x: jax.Array, graph: Graph, bias: Any, *others: Any
) -> jax.Array:
    """Applies a convolution and its bias. Padding vertices are ignored, and come out as zero.

    Args:
      convolve: (x [examples, vertices, in], one graph, *others) -> [examples, vertices, out],
        with its parameters bound as `per_device` asks.
      others: arrays that, like the graph, have a leading axis for each of a stack's.
    """

    def on_graph(
        convolve: Partial, bias: Any, x: jax.Array, graph: Graph, *others: Any
    ) -> jax.Array:
        real = graph.vertex_mask[None, :, None]
        y = convolve(jnp.where(real, lax.collapse(x[None], 0, -2), 0), graph, *others)
        return jnp.where(real, add_bias(y, bias), 0).reshape(*x.shape[:-1], y.shape[-1])

    bound = Partial(on_graph, convolve, bias)
    return over_examples(bound, graph.vertex_mask.ndim - 1, x, graph, *others)


def over_examples(function: Partial, stack_axes: int, x: jax.Array, *of_graph: Any) -> jax.Array:
    """Applies a function of (x [..., vertices, in], *one graph's arrays), device by device.

    Args:
      stack_axes: how many leading axes x shares with `of_graph`; 0 for one graph.
    """

    def on_stack(function: Partial, *arrays: Any) -> jax.Array:
        mapped: Any = function
        for _ in range(stack_axes):
            mapped = jax.vmap(mapped)
        return mapped(*arrays)

    def on_shared(function: Partial, of_graph: tuple, x: jax.Array) -> jax.Array:
        return function(x, *of_graph)

    if stack_axes:
        return per_device(Partial(on_stack, function), x, *of_graph)
    if x.ndim == 2:  # One example, whose first axis is the vertices.
        return function(x, *of_graph)
    return per_device(Partial(on_shared, function, of_graph), x)
