"""What every network is made from: batch norm, the chosen convolution, and dense layers on top."""

import functools
import math
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from ml_collections import FrozenConfigDict

from sacnn.errors import InputError, choose
from sacnn.graph import Graph
from sacnn.models.convolutions import Convolution
from sacnn.models.initialisers import initialisers
from sacnn.models.problem import Domain, Problem

DTYPES = {"float32": jnp.float32, "bfloat16": jnp.bfloat16}


class Network(nn.Module):
    """The base of what `model.network` can name.

    A network is called with standardised inputs [examples, ..., channels]; a `Pyramid` with a
    graph for each of `model.stages`, or `None` on a grid; and `step`, which in training is the
    number of steps taken before this one, and otherwise `None`. It gives float32
    [examples, *problem.outputs].

    Attributes:
      config: the `model` group.
      domains: what data it can take.
      readouts: what `model.readout` can be.
    """

    domains: ClassVar[tuple[Domain, ...]] = tuple(Domain)
    readouts: ClassVar[tuple[str, ...]] = ("mean", "dense", "vertex")

    config: FrozenConfigDict
    convolution: Convolution
    problem: Problem

    @nn.nowrap
    def check(self) -> None:
        """Refuses options that do not suit the problem."""
        config, domain = self.config, self.problem.domain
        if domain not in self.domains:
            raise InputError(f"model.network={config.network} cannot run on {domain.value}.")
        choose("model.readout", config.readout, dict.fromkeys(self.readouts))
        if config.vertex_bias and domain is Domain.GRID:
            raise InputError("model.vertex_bias is for graphs, and this data is on a grid.")
        if config.coordinates and (domain is not Domain.GRID or config.network != "plain"):
            raise InputError("model.coordinates is for the plain network on a grid.")
        if config.relative and not self.problem.steps:
            raise InputError("model.relative is for series.")

    @nn.nowrap
    def describe(self) -> str:
        """What the run's first lines call it."""
        return self.config.network

    @nn.nowrap
    def describe_layer(self) -> str:
        return self.convolution.description

    @nn.nowrap
    def knows_vertices(self, layer: str) -> bool:
        """Whether this layer's parameters mean nothing on other vertices, even as many."""
        if layer.startswith("conv_"):
            return self.convolution.per_vertex
        is_on_top = layer in ("hidden", "norm_hidden", "head")
        is_on_top |= layer == "norm_head" and self.problem.domain is Domain.GRID
        return layer == "vertex_bias" or (is_on_top and self.config.readout == "dense")

    @nn.nowrap
    def poolings(self) -> int:
        """How many coarser graphs its pyramid needs."""
        return len(self.config.stages) - 1

    @nn.nowrap
    def prepare(self, graph: Graph) -> Graph:
        """A shared graph as the layers want it. The run folder keeps the result."""
        return self.convolution.prepare(graph)

    @nn.nowrap
    def make_norm(self, name: str, step: ArrayLike | None, kind: Any = nn.BatchNorm) -> Any:
        """Batch norm, or another `kind` that takes its options."""
        # A plain mean at first, so that a short run's statistics do not keep their initial values.
        momentum = 0 if step is None else jnp.minimum(0.9, step / (step + 1))
        dtype = DTYPES[self.config.dtype]
        return kind(step is None, momentum=momentum, dtype=dtype, name=f"norm_{name}")

    @nn.nowrap
    def make_conv(self, name: str, features: int, **options: Any) -> nn.Module:
        """The layer that `model.conv` names."""
        dtype = DTYPES[self.config.dtype]
        return self.convolution.make(features, name=f"conv_{name}", dtype=dtype, **options)

    @nn.nowrap
    def apply_dense(self, name: str, x: jax.Array, width: int, step: ArrayLike | None) -> jax.Array:
        """Dropout, then a dense layer in float32."""
        x = nn.Dropout(self.config.dropout, deterministic=step is None)(x.astype(jnp.float32))
        options = initialisers(self.config, "kernel_init", "bias_init")
        return nn.Dense(width, name=name, **options)(x)

    @nn.nowrap
    def apply_head(self, x: jax.Array, step: ArrayLike | None) -> jax.Array:
        """Maps features [examples, any], or [examples, vertices, any], to the outputs."""
        if width := self.config.hidden:
            x = self.make_norm("hidden", step)(nn.relu(self.apply_dense("hidden", x, width, step)))
        outputs = self.problem.outputs[x.ndim - 2 :]
        y = self.apply_dense("head", x, math.prod(outputs), step)
        if self.problem.clustering:
            # With no scale or offset of its own, no cluster can lose every example.
            plain = functools.partial(nn.BatchNorm, use_scale=False, use_bias=False)
            sharpness = self.param("sharpness", nn.initializers.ones, ())
            y = sharpness * self.make_norm("clusters", step, plain)(y).astype(y.dtype)
        return y.reshape(*x.shape[:-1], *outputs)


class PlainNetwork(Network):
    """Stages of (batch norm, convolution, ReLU) with max pooling, a readout, and dense layers.

    As in the paper, batch norm acts on every layer's input. The width doubles with each stage.
    """

    @nn.nowrap
    def describe(self) -> str:
        config, count = self.config, sum(self.config.stages)
        widths = (f"{n}×{config.channels << stage}" for stage, n in enumerate(config.stages))
        return (
            f"{count} convolution{'s' * (count > 1)} ({', '.join(widths)} channels), "
            f"{config.readout} readout{f', {config.hidden} hidden units' * bool(config.hidden)}"
        )

    @nn.nowrap
    def _conv(self, stage: int, layer: int) -> nn.Module:
        return self.make_conv(f"{stage}_{layer}", self.config.channels << stage)

    @nn.nowrap
    def _activate(self, y: jax.Array, x: jax.Array) -> jax.Array:
        """A layer's output, from its convolution's output y and its own input x."""
        return nn.relu(y) + x if self.config.residual and x.shape == y.shape else nn.relu(y)
