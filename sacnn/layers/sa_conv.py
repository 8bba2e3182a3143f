"""The structure-aware convolution on a regular grid."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jax.tree_util import Partial

from sacnn.graph import Window
from sacnn.layers.on_grid import GridLayer
from sacnn.layers.structure_aware import StructureAware
from sacnn.ops.convolution import Wiring, convolve
from sacnn.ops.filter import Filter, Matrices
from sacnn.ops.sliding import slide
from sacnn.ops.structures import wide


class SAConv(StructureAware, GridLayer):
    """Structure-aware convolution on a grid (Chang et al. 2018), in the place of `nn.Conv`.

    Each position of the window is a vertex i, its taps are the neighbours j, and x_i is the input
    under tap (k - 1) // 2 of each axis. `StructureAware` gives the equation and the other options.

    Attributes:
      kernel_size, strides, padding, kernel_dilation: as in `nn.Conv`.
      order: the number of basis functions; by default, the number of taps.
    """

    _: dataclasses.KW_ONLY
    order: int | None = None

    @nn.nowrap
    def _convolver(self, x: jax.Array, window: Window) -> Partial:
        filter_ = self._filter(window.taps if self.order is None else self.order, x.shape[-1])
        slots = jnp.asarray(window.taps, wide(x.dtype))
        anchors = self._anchors(jnp.arange(window.taps), slots)
        matrices = self._parameters(filter_, anchors, slots, degree=slots)

        def on_grid(
            matrices: Matrices, anchors: jax.Array, slots: jax.Array, x: jax.Array
        ) -> jax.Array:
            if matrices.metric is None:
                return _convolve_folded(filter_, window, x, matrices.coefficients, anchors)
            tables = window.neighbourhoods()
            senders = tables.incoming.indices
            cells = jnp.broadcast_to(anchors, senders.shape)
            wiring = Wiring(tables, senders[:, window.centre_tap], cells, slots)
            return convolve(filter_, wiring, matrices, lax.collapse(x, 1, -1), self.custom_vjp)

        return Partial(on_grid, matrices, anchors, slots)


def _convolve_folded(
    filter_: Filter, window: Window, x: jax.Array, coefficients: jax.Array, anchors: jax.Array
) -> jax.Array:
    """With constant relations, tap p is just the matrix Σ_k h_k(a_p) V_k."""
    kernel = jnp.einsum("kp,kco->pco", filter_.expand(anchors), coefficients, precision="highest")
    return slide(window, x, kernel, filter_.precision)
