"""The edge-conditioned convolution."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype
from jax.tree_util import Partial

from sacnn.errors import InputError
from sacnn.layers.edge_labelled import EdgeLabelled


class EdgeConditionedConv(EdgeLabelled):
    """A small network makes each edge's weight matrix (ECC; Simonovsky and Komodakis 2017).

        y_i = x_i R + mean_j x_j F(e_ji) + b,    F(e) = Σ_k relu(e A + a)_k W_k + W_last

    F has one hidden layer of `kernels` - 1 units, whose parameters are `label_kernel` A
    [label size, kernels - 1] and `label_bias` a. Its matrices are never formed. `EdgeLabelled`
    gives the labels e_ji and the other parameters.
    """

    @nn.nowrap
    def _weigher(self, mean: jax.Array, deviation: jax.Array) -> Partial:
        if self.kernels < 2:
            raise InputError("ecc needs 2 or more kernels (model.order), to have a hidden unit.")

        def slopes(key: jax.Array, shape: tuple[int, ...], dtype: Dtype) -> jax.Array:
            scale = deviation[:, None] * len(mean) ** 0.5
            return (jax.random.normal(key, shape) / scale).astype(dtype)

        def thresholds(key: jax.Array, shape: tuple[int, ...], dtype: Dtype) -> jax.Array:
            """Each unit's kink starts among the labels."""
            return (jax.random.uniform(key, shape, minval=-0.5) - mean @ kernel).astype(dtype)

        kernel = self._param("label_kernel", slopes, len(mean), self.kernels - 1)
        bias = self._param("label_bias", thresholds, self.kernels - 1)

        def weigh(kernel: jax.Array, bias: jax.Array, labels: jax.Array) -> jax.Array:
            hidden = nn.relu(self._dot(kernel.T, labels) + bias[:, None])
            return jnp.pad(hidden, ((0, 1), (0, 0)), constant_values=1)

        return Partial(weigh, kernel, bias)
