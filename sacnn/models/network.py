"""What the networks on grids and on graphs share: their options, and the dense layers on top."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype
from jax.typing import ArrayLike

from sacnn.models.convolutions import Convolution

DTYPES = {"float32": jnp.float32, "bfloat16": jnp.bfloat16}


class Network(nn.Module):
    """Stages of (batch norm, convolution, ReLU) with max pooling, a readout, and dense layers.

    As in the paper, batch norm acts on every layer's input. A network is called with standardised
    inputs [examples, ..., channels]; a `Pyramid`, or `None` on a grid; and `step`, which in
    training is the number of steps taken before this one. It gives float32 [examples, *outputs].

    Attributes:
      stages: the number of convolutions in each stage.
      channels: the first stage's width, which doubles with each stage.
      readout: one of `readouts`.
      hidden: the width of a dense layer before the last; 0 for none.
      dropout: the rate on each dense layer's input.
      residual: whether a convolution that keeps the width is added to its input.
      dense_init: the dense layers' initialiser options.
    """

    readouts: ClassVar[tuple[str, ...]]

    convolution: Convolution
    stages: tuple[int, ...]
    channels: int
    outputs: tuple[int, ...]
    _: dataclasses.KW_ONLY
    readout: str
    hidden: int
    dropout: float
    residual: bool
    dense_init: Mapping[str, Any]
    dtype: Dtype

    @nn.nowrap
    def describe(self) -> str:
        widths = (f"{depth}×{self.channels << stage}" for stage, depth in enumerate(self.stages))
        count = sum(self.stages)
        return (
            f"{count} convolution{'s' * (count > 1)} ({', '.join(widths)} channels), "
            f"{self.readout} readout{f', {self.hidden} hidden units' * bool(self.hidden)}"
        )

    @nn.nowrap
    def _norm(self, name: str, step: ArrayLike | None, kind: Any = nn.BatchNorm) -> Any:
        # A plain mean at first, so that a short run's statistics do not keep their initial values.
        momentum = 0 if step is None else jnp.minimum(0.9, step / (step + 1))
        return kind(step is None, momentum=momentum, dtype=self.dtype, name=f"norm_{name}")

    @nn.nowrap
    def _conv(self, stage: int, layer: int) -> nn.Module:
        name = f"conv_{stage}_{layer}"
        return self.convolution.make(self.channels << stage, name=name, dtype=self.dtype)

    @nn.nowrap
    def _activate(self, y: jax.Array, x: jax.Array) -> jax.Array:
        """A layer's output, from its convolution's output y and its own input x."""
        return nn.relu(y) + x if self.residual and x.shape == y.shape else nn.relu(y)

    @nn.nowrap
    def _head(self, x: jax.Array, outputs: tuple[int, ...], step: ArrayLike | None) -> jax.Array:
        """Maps normalised features [..., any] to [..., *outputs]."""

        def dense(x: jax.Array, width: int, name: str) -> jax.Array:
            x = nn.Dropout(self.dropout, deterministic=step is None)(x.astype(jnp.float32))
            return nn.Dense(width, name=name, **self.dense_init)(x)

        if self.hidden:
            x = self._norm("hidden", step)(nn.relu(dense(x, self.hidden, "hidden")))
        return dense(x, math.prod(outputs), "head").reshape(*x.shape[:-1], *outputs)
