"""The network for signals on graphs."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph.graclus import Pyramid
from sacnn.layers import MaskedBatchNorm, graph_max_pool, masked_mean
from sacnn.models.network import PlainNetwork
from sacnn.models.problem import Domain

# A series moves by much less than its deviation from one step to the next.
_TYPICAL_CHANGE = 0.2


class GraphNet(PlainNetwork):
    """With a graph for each stage, and Graclus pooling between them.

    The axes of x between the first and the last are the vertices. The readout is the `mean` over
    them, `dense` over all of them, or `vertex`, which gives each its own outputs.

    With `vertex_bias` each vertex has its own bias in the first layer, and so knows itself. With
    `relative` the network sees and forecasts differences from a series' last step, and so follows
    a trend past its training range.
    """

    @nn.compact
    def __call__(self, x: jax.Array, pyramid: Pyramid, step: ArrayLike | None = None) -> jax.Array:
        config, outputs, x = self.config, self.problem.outputs, lax.collapse(x, 1, -1)
        if config.readout == "vertex" and (len(config.stages) > 1 or outputs[0] != x.shape[1]):
            raise InputError("model.readout=vertex needs one stage, and targets for each vertex.")
        if config.relative:
            last = x[..., -(outputs[-1] // self.problem.steps) :]
            x -= jnp.tile(last, x.shape[-1] // last.shape[-1])
        for stage, (depth, graph) in enumerate(zip(config.stages, pyramid.graphs, strict=True)):
            if stage:
                x = graph_max_pool(x, pyramid.clusters[stage - 1])
            for layer in range(depth):
                norm = self.make_norm(f"{stage}_{layer}", step, MaskedBatchNorm)
                y = self._conv(stage, layer)(norm(x, graph.vertex_mask), graph)
                if config.vertex_bias and stage == layer == 0:
                    bias = self.param("vertex_bias", nn.initializers.zeros, y.shape[1:])
                    y += bias[None].astype(y.dtype)
                x = self._activate(y, x)

        if config.readout == "mean":
            x = masked_mean(x, graph.vertex_mask)
        x = self.make_norm("head", step)(x)
        if config.readout == "dense":
            # Adam moves every weight at one pace, so unscaled, the outputs would move in
            # proportion to the number of vertices.
            x = x.reshape(len(x), -1) / x.shape[1] ** 0.5
        y = self.apply_head(x, step)
        if config.relative:
            return jnp.tile(last, self.problem.steps) + _TYPICAL_CHANGE * y
        return y

    @nn.nowrap
    def check(self) -> None:
        super().check()
        config = self.config
        if self.problem.domain is Domain.OWN_GRAPHS and (
            config.readout != "mean" or config.vertex_bias
        ):
            raise InputError(
                "With a graph for each example, model.readout must be mean and "
                "model.vertex_bias false."
            )
