"""What every convolution on a graph does before and after its own work."""

from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph import Graph
from sacnn.layers.layer import Layer, add_bias
from sacnn.ops.devices import per_device


class GraphLayer(Layer):
    """A convolution of signals on a graph, or on each graph of a stack.

    Attributes:
      takes_stacks: false if its parameters belong to one graph.
    """

    takes_stacks: ClassVar[bool] = True

    @nn.compact
    def __call__(self, x: ArrayLike, graph: Graph) -> jax.Array:
        """Convolves x [..., vertices, in] to [..., vertices, features].

        With a stack of graphs x is [graphs, ..., vertices, in]. What it holds on padding
        vertices is ignored, and the output there is zero.
        """
        check_graph(graph, "" if self.takes_stacks else type(self).__name__)
        x = self._promote(x)
        check_vertices(x, graph.vertex_mask.shape, "graph")
        return self._convolve(x, graph)

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        """Declares the parameters and applies them, with `on_each_graph`, to checked arguments."""
        raise NotImplementedError


def check_graph(graph: Any, one_graph_for: str = "") -> None:
    """Refuses what is not a `Graph`; and a stack, if given the name of what cannot take one."""
    if not isinstance(graph, Graph):
        raise InputError(f"graph must be a sacnn.Graph; got {type(graph).__name__}.")
    if one_graph_for and graph.vertex_mask.ndim > 1:
        raise InputError(f"{one_graph_for} needs one graph for all examples, not a stack.")


def check_vertices(x: jax.Array, shape: tuple[int, ...], of: str) -> None:
    """For a mask's `shape` [*stack, vertices], x must be [*stack, ..., vertices, channels]."""
    *stack, vertices = shape
    if x.ndim < len(stack) + 2 or [*x.shape[: len(stack)], x.shape[-2]] != [*stack, vertices]:
        expected = ", ".join(map(str, [*stack, "...", vertices, "channels"]))
        raise InputError(f"For this {of} x must have shape [{expected}]; got {x.shape}.")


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
