"""Batch norm, pooling and readout that ignore padding.

Signals are [..., vertices, channels]. A mask or a table of clusters belongs to one graph, or has
a leading axis for each of a stack's, which then lead in the signal too.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.typing import Dtype
from jax import lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph.tables import PADDING
from sacnn.layers.layer import as_array, as_signal
from sacnn.layers.on_graph import check_vertices, over_examples
from sacnn.ops.devices import broadcast_like
from sacnn.ops.dtypes import wide
from sacnn.ops.neighbours import fetcher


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
    def __call__(self, x: ArrayLike, vertex_mask: ArrayLike) -> jax.Array:
        x = _floating(x)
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


def graph_max_pool(x: ArrayLike, clusters: ArrayLike) -> jax.Array:
    """The maximum over each cluster of one level of a `Pyramid`; zero on padding vertices."""
    signal, table = jnp.asarray(as_signal(x)), as_array("clusters", clusters)
    _check_clusters(signal, table)
    return over_examples(Partial(_max_pool), table.ndim - 2, signal, table)


def _check_clusters(x: jax.Array, clusters: jax.Array) -> None:
    """With another level's, JAX would silently drop vertices, or read the next example's."""
    if clusters.ndim < 2 or not jnp.issubdtype(clusters.dtype, jnp.integer):
        raise InputError(
            "clusters must be integers [..., coarse vertices, size], as pyramid.clusters[0] is; "
            f"got {clusters.dtype} of shape {clusters.shape}."
        )
    *stack, coarse, size = clusters.shape
    if x.ndim < clusters.ndim or list(x.shape[: len(stack)]) != stack:
        expected = ", ".join(map(str, [*stack, "...", "vertices", "channels"]))
        raise InputError(f"For these clusters x must have shape [{expected}]; got {x.shape}.")
    vertices = x.shape[-2]
    fits = coarse <= vertices <= coarse * size
    if fits and not isinstance(clusters, jax.core.Tracer):
        members = np.asarray(clusters)
        fits = bool(np.all((members >= PADDING) & (members < vertices)))
    if not fits:
        raise InputError(
            f"These clusters are not those of the {vertices} vertices in x. "
            "pyramid.clusters[n] pools a signal on pyramid.graphs[n]."
        )


def _max_pool(x: jax.Array, clusters: jax.Array) -> jax.Array:
    members = fetcher(lax.collapse(x[None], 0, -2))(clusters)
    real = (clusters != PADDING)[None, :, :, None]
    pooled = jnp.where(real.any(2), jnp.where(real, members, -jnp.inf).max(2), 0)
    return pooled.reshape(*x.shape[:-2], *pooled.shape[1:])


def masked_mean(x: ArrayLike, vertex_mask: ArrayLike) -> jax.Array:
    """[..., channels]: the mean over the real vertices, or zero if there are none."""
    x = _floating(x)
    real = _aligned(vertex_mask, x)
    total = jnp.where(real, x, 0).sum(-2, dtype=wide(x.dtype))
    return (total / jnp.maximum(real.sum(-2), 1)).astype(x.dtype)


def _floating(x: ArrayLike) -> jax.Array:
    """Results have the type of x, in which a mean of integers would be rounded."""
    x = as_signal(x)
    return jnp.asarray(x, None if jnp.issubdtype(x.dtype, jnp.floating) else jnp.float32)


def _aligned(vertex_mask: ArrayLike, x: jax.Array) -> jax.Array:
    """The mask as booleans that broadcast against x."""
    mask = as_array("vertex_mask", vertex_mask)
    if not mask.ndim:
        raise InputError("vertex_mask must be [..., vertices], as graph.vertex_mask is.")
    check_vertices(x, mask.shape, "vertex_mask")
    *stack, vertices = mask.shape
    return mask.astype(bool).reshape(*stack, *[1] * (x.ndim - len(stack) - 2), vertices, 1)
