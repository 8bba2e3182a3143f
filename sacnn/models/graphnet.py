"""The network for signals on graphs."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph.graclus import Pyramid
from sacnn.layers import MaskedBatchNorm, graph_max_pool, masked_mean
from sacnn.models.network import Network

# A series moves by much less than its deviation from one step to the next.
_TYPICAL_CHANGE = 0.2


class GraphNet(Network):
    """A `Network` with a graph for each stage, and Graclus pooling between them.

    The axes of x between the first and the last are the vertices. The readout is the `mean` over
    them, `dense` over all of them, or `vertex`, which gives each its own outputs.

    Attributes:
      vertex_bias: whether each vertex has its own bias in the first layer, and so knows itself.
      relative: for a series, the channels in one step; otherwise 0. The network then sees and
        forecasts differences from the last step, and so follows a trend past its training range.
    """

    readouts = ("mean", "dense", "vertex")

    vertex_bias: bool = False
    relative: int = 0

    @nn.compact
    def __call__(self, x: jax.Array, pyramid: Pyramid, step: ArrayLike | None = None) -> jax.Array:
        x = lax.collapse(x, 1, -1)
        self._check(x, pyramid)
        if self.relative:
            last = x[..., -self.relative :]
            x -= jnp.tile(last, x.shape[-1] // self.relative)
        for stage, (depth, graph) in enumerate(zip(self.stages, pyramid.graphs, strict=True)):
            if stage:
                x = graph_max_pool(x, pyramid.clusters[stage - 1])
            for layer in range(depth):
                norm = self._norm(f"{stage}_{layer}", step, MaskedBatchNorm)
                y = self._conv(stage, layer)(norm(x, graph.vertex_mask), graph)
                if self.vertex_bias and stage == layer == 0:
                    bias = self.param("vertex_bias", nn.initializers.zeros, y.shape[1:])
                    y += bias[None].astype(y.dtype)
                x = self._activate(y, x)

        if self.readout == "mean":
            x = masked_mean(x, graph.vertex_mask)
        x = self._norm("head", step)(x)
        if self.readout == "dense":
            # Adam moves every weight at one pace, so unscaled, the outputs would move in
            # proportion to the number of vertices.
            x = x.reshape(len(x), -1) / x.shape[1] ** 0.5
        y = self._head(x, self.outputs[self.readout == "vertex" :], step)
        if self.relative:
            return jnp.tile(last, y.shape[-1] // self.relative) + _TYPICAL_CHANGE * y
        return y

    @nn.nowrap
    def _check(self, x: jax.Array, pyramid: Pyramid) -> None:
        if pyramid.graphs[0].vertex_mask.ndim > 1 and (self.readout != "mean" or self.vertex_bias):
            raise InputError(
                "With a graph for each example, model.readout must be mean and "
                "model.vertex_bias false."
            )
        if self.readout == "vertex" and (len(self.stages) > 1 or self.outputs[0] != x.shape[1]):
            raise InputError("model.readout=vertex needs one stage, and targets for each vertex.")
