"""The mixture-model convolution."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype
from jax.tree_util import Partial

from sacnn.layers.edge_labelled import EdgeLabelled

_LEAST_VARIANCE = 1e-15


class MoNetConv(EdgeLabelled):
    """Gaussian kernels over each edge's pseudo-coordinates (MoNet; Monti et al. 2017).

        y_i = x_i R + mean_j Σ_k w_k(e_ji) x_j W_k + b,    w_k(e) = exp(-½ |(e - μ_k) / σ_k|²)

    The parameters of w are `means` μ and `deviations` σ, each [kernels, label size].
    `EdgeLabelled` gives the coordinates e_ji and the other parameters.
    """

    @nn.nowrap
    def _weigher(self, mean: jax.Array, deviation: jax.Array) -> Partial:
        def centres(key: jax.Array, shape: tuple[int, ...], dtype: Dtype) -> jax.Array:
            return (mean[None] + deviation[None] * jax.random.normal(key, shape)).astype(dtype)

        def widths(key: jax.Array, shape: tuple[int, ...], dtype: Dtype) -> jax.Array:
            """Wider with more coordinates, or every weight would vanish."""
            return jnp.broadcast_to(deviation * (len(mean) / 2) ** 0.5, shape).astype(dtype)

        means = self._param("means", centres, self.kernels, len(mean))[..., None]
        deviations = self._param("deviations", widths, self.kernels, len(mean))[..., None]

        def weigh(means: jax.Array, deviations: jax.Array, labels: jax.Array) -> jax.Array:
            squares = jnp.square(labels[None] - means) / (deviations**2 + _LEAST_VARIANCE)
            return jnp.exp(-squares.sum(1) / 2)

        return Partial(weigh, means, deviations)
