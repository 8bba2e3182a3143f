"""The options, parameters and initialisation that both structure-aware layers share."""

import dataclasses
import statistics
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype, Initializer

from sacnn.errors import choose
from sacnn.layers.layer import Layer, check_order
from sacnn.ops.bases import BASES
from sacnn.ops.filter import Filter, Matrices
from sacnn.ops.structures import SPACINGS, STRUCTURES

_NORMAL_QUANTILES = [statistics.NormalDist().inv_cdf((i + 0.5) / 32) for i in range(32)]


class Relations(NamedTuple):
    """Each edge's ends and anchor [edges], and its relation r_ji in each example [..., edges].

    A sender of -1 is padding. In a stack of graphs, every field starts with the stack's axis.
    """

    senders: Any
    receivers: Any
    anchors: Any
    values: Any


class StructureAware(Layer):
    """y_i = Σ_j Σ_k h_k(r_ji) x_j V_k + b over the edges j -> i (Chang et al. 2018, Eq. 5).

    The parameters are `coefficients` V [order, in, out], `metric` M [in, in], which `fixed`
    lacks, and `bias` b [out]. If `intermediates` is mutable, it sows its `Relations` there.

    Attributes:
      basis: the polynomials h_k: `chebyshev` or `legendre`.
      structure: what r_ji is. `learned`: tanh(x_jᵀ M x_i), the paper's Eq. 6. `fixed`: the
        edge's anchor. `anchored`: the anchor, which the data can move by up to half a slot.
      spacing: where the slots' anchors lie: `chebyshev`, or the paper's `uniform`.
      kernel_init: for `coefficients`. By default, standardised inputs give outputs of variance
        near one at any order and degree.
      metric_init: for `metric`. By default zero for `anchored`; for `learned`, small enough
        that the tanh is not saturated at any width.
      custom_vjp: false gives up the fast backward pass, and allows `jax.jvp` and `jax.jacfwd`.
    """

    _: dataclasses.KW_ONLY
    basis: str = "chebyshev"
    structure: str = "learned"
    spacing: str = "chebyshev"
    metric_init: Initializer | None = None
    custom_vjp: bool = True

    @nn.nowrap
    def _filter(self, order: int, channels: int) -> Filter:
        order = check_order("order", order)
        rule = choose("structure", self.structure, STRUCTURES).rule
        return Filter(choose("basis", self.basis, BASES), order, rule, channels, self.precision)

    @nn.nowrap
    def _anchors(self, slot: jax.Array, slots: jax.Array) -> jax.Array:
        """Each slot's anchor, in the type of `slots`. Slots past the last share its anchor."""
        return choose("spacing", self.spacing, SPACINGS)(jnp.minimum(slot, slots - 1), slots)

    @nn.nowrap
    def _is_watched(self) -> bool:
        return self.is_mutable_collection("intermediates")

    @nn.nowrap
    def _parameters(
        self, filter_: Filter, anchors: jax.Array, slots: jax.Array, degree: jax.Array
    ) -> Matrices:
        """Declares coefficients and metric, and returns them in float32 or wider.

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
            scores, typical = jnp.broadcast_arrays(scores, anchors[None])
            relations = filter_.relate(scores, typical, slots)
            gain = degree * jnp.mean(jnp.sum(filter_.expand(relations) ** 2, axis=0))
            deviation = jax.lax.rsqrt(channels * jnp.maximum(gain, 1))
            return (deviation * jax.random.normal(key, shape)).astype(dtype)

        shape = (filter_.order, channels, self.features)
        coefficients = self._param("coefficients", self.kernel_init or unit_variance, *shape)
        metric = None
        if filter_.rule is not None:
            metric_init = self.metric_init or nn.initializers.normal(spread / channels)
            metric = self._param("metric", metric_init, channels, channels)
        return jax.tree.map(lambda p: p.astype(slots.dtype), Matrices(coefficients, metric))
