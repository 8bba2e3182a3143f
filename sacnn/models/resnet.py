"""Residual networks for small images."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from sacnn.models.convnet import read_out
from sacnn.models.network import Network
from sacnn.models.problem import Domain


class ResNet(Network):
    """The CIFAR networks of He et al. (2016), Section 4.2, with any grid convolution.

    `model.stages` counts blocks of two convolutions, so 3,3,3 is ResNet-20. Each later stage
    starts with stride 2 and twice the width. Its shortcut has no parameters: it takes every other
    position, and fills the new channels with zeros.
    """

    domains = (Domain.GRID,)
    readouts = ("mean", "dense")

    @nn.compact
    def __call__(
        self, x: jax.Array, pyramid: None = None, step: ArrayLike | None = None
    ) -> jax.Array:
        def convolve(
            name: str, x: jax.Array, width: int, stride: int = 1, scale: float = 1
        ) -> jax.Array:
            # `SAME` would centre a strided window between the positions that the shortcut takes.
            margins = [((self.config.kernel_size - 1) // 2, self.config.kernel_size // 2)] * 2
            conv = self.make_conv(name, width, strides=stride, padding=margins, use_bias=False)
            norm = functools.partial(nn.BatchNorm, scale_init=nn.initializers.constant(scale))
            return self.make_norm(name, step, norm)(conv(x))

        x = nn.relu(convolve("stem", x, self.config.channels))
        for stage, blocks in enumerate(self.config.stages):
            width = self.config.channels << stage
            for block in range(blocks):
                stride = 2 if stage and not block else 1
                y = nn.relu(convolve(f"{stage}_{2 * block}", x, width, stride))
                y = convolve(f"{stage}_{2 * block + 1}", y, width, scale=self.config.block_scale)
                new_channels = [(0, 0)] * 3 + [(0, width - x.shape[-1])]
                x = nn.relu(y + jnp.pad(x[:, ::stride, ::stride], new_channels))
        return self.apply_head(read_out(x, self.config.readout), step)

    @nn.nowrap
    def describe(self) -> str:
        config = self.config
        widths = ", ".join(str(config.channels << stage) for stage in range(len(config.stages)))
        return f"ResNet-{2 * sum(config.stages) + 2} ({widths} channels), {config.readout} readout"
