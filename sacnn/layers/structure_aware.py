"""The options, parameters and initialisation that both structure-aware layers share."""

import dataclasses
import numbers
import statistics
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype, Initializer, PrecisionLike

from sacnn.errors import InputError, choose
from sacnn.ops.bases import BASES
from sacnn.ops.convolution import Filter
from sacnn.ops.structures import SPACINGS, STRUCTURES

MAX_ORDER = 512

_NORMAL_QUANTILES = [statistics.NormalDist().inv_cdf((i + 0.5) / 32) for i in range(32)]


class StructureAware(nn.Module):
    """y_i = Σ_j Σ_k h_k(r_ji) x_j V_k + b over the edges j -> i (Chang et al. 2018, Eq. 5).

    The parameters are `coefficients` V [order, in, out], `metric` M [in, in], which `fixed`
    lacks, and `bias` b [out].

    Attributes:
      features: output channels.
      basis: the polynomials h_k: `chebyshev` or `legendre`.
      structure: what r_ji is. `learned`: tanh(x_jᵀ M x_i), the paper's Eq. 6. `fixed`: the
        edge's anchor. `anchored`: the anchor, which the data can move by up to half a slot.
      spacing: where the slots' anchors lie: `chebyshev`, or the paper's `uniform`.
      use_bias, dtype, param_dtype, precision, bias_init: as in `nn.Conv`.
      kernel_init: for `coefficients`. By default, standardised inputs give outputs of variance
        near one at any order and degree.
      metric_init: for `metric`. By default zero for `anchored`; for `learned`, small enough
        that the tanh is not saturated at any width.
      custom_vjp: false gives up the fast backward pass, and allows `jax.jvp` and `jax.jacfwd`.
    """

    features: int
    _: dataclasses.KW_ONLY
    basis: str = "chebyshev"
    structure: str = "learned"
    spacing: str = "chebyshev"
    use_bias: bool = True
    dtype: Dtype | None = None
    param_dtype: Dtype = jnp.float32
    precision: PrecisionLike = None
    kernel_init: Initializer | None = None
    metric_init: Initializer | None = None
    bias_init: Initializer = nn.initializers.zeros_init()
    custom_vjp: bool = True

    @nn.nowrap
    def _filter(self, order: int, channels: int) -> Filter:
        if not isinstance(order, numbers.Integral) or not 1 <= order <= MAX_ORDER:
            raise InputError(f"order must be a whole number from 1 to {MAX_ORDER}; got {order}.")
        if self.features < 1:
            raise InputError(f"features must be at least 1; got {self.features}.")
        rule = choose("structure", self.structure, STRUCTURES).rule
        return Filter(choose("basis", self.basis, BASES), order, rule, channels, self.precision)

    @nn.nowrap
    def _promote(self, x: jax.Array) -> jax.Array:
        """x in the type of the computation, which is chosen as `nn.Conv` chooses it."""
        return jnp.asarray(x, self.dtype or jnp.result_type(x, self.param_dtype))

    @nn.nowrap
    def _anchors(self, slot: jax.Array, slots: jax.Array) -> jax.Array:
        """Each slot's anchor, in the type of `slots`. Slots past the last share its anchor."""
        return choose("spacing", self.spacing, SPACINGS)(jnp.minimum(slot, slots - 1), slots)

    @nn.nowrap
    def _parameters(
        self, filter_: Filter, anchors: jax.Array, slots: jax.Array, degree: jax.Array
    ) -> list[Any]:
        """Declares coefficients, metric and bias, and returns them in float32 or wider.

        Args:
          anchors: [edges] the anchors of some typical edges, for the default initialisation.
          slots: [] the number of slots.
          degree: [] the mean number of edges into a vertex.
        """
        channels = filter_.channels
        spread = STRUCTURES[self.structure].initial_spread

        def unit_variance(key: jax.Array, shape: tuple[int, ...], dtype: Dtype) -> jax.Array:
            # For independent inputs, var y_i = channels · var V · Σ_j Σ_k h_k(r_ji)².
            scores = spread * jnp.array(_NORMAL_QUANTILES)[:, None]
            relations = filter_.relate(scores, anchors[None], slots)
            gain = degree * jnp.mean(jnp.sum(filter_.expand(relations) ** 2, axis=0))
            deviation = jax.lax.rsqrt(channels * jnp.maximum(gain, 1))
            return (deviation * jax.random.normal(key, shape)).astype(dtype)

        shape = (filter_.order, channels, self.features)
        kernel_init = self.kernel_init or unit_variance
        coefficients = self.param("coefficients", kernel_init, shape, self.param_dtype)
        metric = bias = None
        if filter_.rule is not None:
            metric_init = self.metric_init or nn.initializers.normal(spread / channels)
            metric = self.param("metric", metric_init, (channels, channels), self.param_dtype)
        if self.use_bias:
            bias = self.param("bias", self.bias_init, (self.features,), self.param_dtype)
        return jax.tree.map(lambda p: p.astype(slots.dtype), [coefficients, metric, bias])


def add_bias(y: jax.Array, bias: jax.Array | None) -> jax.Array:
    """Adds in the bias's wide type, in which its gradient is then summed."""
    return y if bias is None else (y + jnp.broadcast_to(bias, y.shape)).astype(y.dtype)
