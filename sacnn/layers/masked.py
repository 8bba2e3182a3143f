"""Batch norm, pooling and readout that ignore padding.

Signals are [..., vertices, channels]. A mask or a table of clusters belongs to one graph, or has
a leading axis for each of a stack's, which then lead in the signal too.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype
from jax import lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from sacnn.graph.tables import PADDING
from sacnn.layers.on_graph import over_examples
from sacnn.ops.devices import broadcast_like
from sacnn.ops.neighbours import fetcher
from sacnn.ops.structures import wide


class MaskedBatchNorm(nn.Module):
    """`nn.BatchNorm` over the real vertices, with the same variables.

    Padding comes out as zero, whatever it held. A batch of nothing but padding leaves the running
    statistics as they were.
    """

    use_running_average: bool = False
    momentum: ArrayLike = 0.99
    epsilon: float = 1e-5
    dtype: Dtype | None = None

    @nn.compact
    def __call__(self, x: jax.Array, vertex_mask: jax.Array) -> jax.Array:
        x = jnp.asarray(x)
        real, channels, dtype = _aligned(vertex_mask, x), x.shape[-1], self.dtype or x.dtype
        x = jnp.where(real, x, 0).astype(wide(x.dtype))
        kept_mean = self.variable("batch_stats", "mean", jnp.zeros, channels)
        kept_variance = self.variable("batch_stats", "var", jnp.ones, channels)
        mean, variance = kept_mean.value, kept_variance.value
        if not self.use_running_average:
            count = real.sum() * (x.size // channels // real.size)

            def average(values: jax.Array) -> jax.Array:
                return lax.collapse(values, 0, -1).sum(0) / jnp.maximum(count, 1)

            mean = average(x)
            variance = jnp.maximum(average(x**2) - mean**2, 0)
            if not self.is_initializing():
                rate = jnp.where(count > 0, 1 - self.momentum, 0)
                kept_mean.value += rate * (mean - kept_mean.value)
                kept_variance.value += rate * (variance - kept_variance.value)

        scale = self.param("scale", nn.initializers.ones, channels)
        bias = self.param("bias", nn.initializers.zeros, channels)
        mean, gain, bias = (
            broadcast_like(values, x)
            for values in (mean, scale * lax.rsqrt(variance + self.epsilon), bias)
        )
        return jnp.where(real, (x - mean) * gain + bias, 0).astype(dtype)


def graph_max_pool(x: jax.Array, clusters: jax.Array) -> jax.Array:
    """The maximum over each cluster of one level of a `Pyramid`; zero on padding vertices."""
    return over_examples(Partial(_max_pool), clusters.ndim - 2, jnp.asarray(x), clusters)


def _max_pool(x: jax.Array, clusters: jax.Array) -> jax.Array:
    members = fetcher(lax.collapse(x[None], 0, -2))(clusters)
    real = (clusters != PADDING)[None, :, :, None]
    pooled = jnp.where(real.any(2), jnp.where(real, members, -jnp.inf).max(2), 0)
    return pooled.reshape(*x.shape[:-2], *pooled.shape[1:])


def masked_mean(x: jax.Array, vertex_mask: jax.Array) -> jax.Array:
    """[..., channels]: the mean over the real vertices, or zero if there are none."""
    x, real = jnp.asarray(x), _aligned(vertex_mask, x)
    total = jnp.where(real, x, 0).sum(-2, dtype=wide(x.dtype))
    return (total / jnp.maximum(real.sum(-2), 1)).astype(x.dtype)


def _aligned(vertex_mask: jax.Array, x: jax.Array) -> jax.Array:
    *stack, vertices = vertex_mask.shape
    return vertex_mask.reshape(*stack, *[1] * (x.ndim - len(stack) - 2), vertices, 1)
