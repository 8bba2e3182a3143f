"""A plain stack of convolutions for images."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype
from jax.typing import ArrayLike
from ml_collections import ConfigDict

from sacnn.errors import choose
from sacnn.models.convolutions import Convolution, initialisers, make_convolution

READOUTS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "mean": lambda x: x.mean(axis=(1, 2)),
    # Eq. 6 cannot tell left from right, so this is its only source of position.
    "dense": lambda x: x.reshape(len(x), -1),
}
DTYPES = {"float32": jnp.float32, "bfloat16": jnp.bfloat16}


class ConvNet(nn.Module):
    """Stages of (batch norm, convolution, ReLU), each followed by 2×2 max pooling.

    As in the paper, batch norm acts on every layer's input, the last dense layer's included.

    Attributes:
      stages: the number of convolutions in each stage.
      channels: the first stage's width, which doubles with each stage.
      readout: turns [examples, height, width, channels] into [examples, features].
      head: builds the last layer.
    """

    convolution: Convolution
    stages: tuple[int, ...]
    channels: int
    readout: Callable[[jax.Array], jax.Array]
    head: Callable[..., nn.Module]
    dtype: Dtype = jnp.float32

    @nn.compact
    def __call__(self, x: jax.Array, step: ArrayLike | None = None) -> jax.Array:
        """Maps images [examples, height, width, channels] to float32 [examples, outputs].

        Args:
          step: in training, the number of steps taken before this one; otherwise `None`.
        """
        # A plain mean at first, so that a short run's statistics do not keep their initial values.
        momentum: Any = 0 if step is None else jnp.minimum(0.9, step / (step + 1))
        norm = functools.partial(nn.BatchNorm, step is None, momentum=momentum, dtype=self.dtype)
        for stage, depth in enumerate(self.stages):
            for layer in range(depth):
                x = norm(name=f"norm_{stage}_{layer}")(x)
                convolution = self.convolution.make(
                    self.channels << stage, name=f"conv_{stage}_{layer}", dtype=self.dtype
                )
                x = nn.relu(convolution(x))
            x = max_pool(x)
        x = self.readout(x)
        return self.head(name="head")(norm(name="norm_head")(x).astype(jnp.float32))

    @nn.nowrap
    def describe(self) -> str:
        widths = (f"{depth}×{self.channels << stage}" for stage, depth in enumerate(self.stages))
        return f"{sum(self.stages)} convolutions ({', '.join(widths)} channels)"


def max_pool(x: jax.Array) -> jax.Array:
    """2×2 max pooling that keeps an odd last row. On a CPU it is quicker than `nn.max_pool`."""
    examples, height, width, channels = x.shape
    x = jnp.pad(x, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), constant_values=-jnp.inf)
    return x.reshape(examples, -(-height // 2), 2, -(-width // 2), 2, channels).max(axis=(2, 4))


def make_model(config: ConfigDict, outputs: int) -> ConvNet:
    """The network that `config`, the `model` group, asks for."""
    return ConvNet(
        make_convolution(config),
        config.stages,
        config.channels,
        choose("model.readout", config.readout, READOUTS),
        functools.partial(nn.Dense, outputs, **initialisers(config, "kernel_init", "bias_init")),
        choose("model.dtype", config.dtype, DTYPES),
    )
