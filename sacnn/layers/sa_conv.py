"""The structure-aware convolution on a regular grid."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from sacnn.errors import InputError
from sacnn.graph import Window
from sacnn.layers.layer import MAX_ORDER
from sacnn.layers.on_grid import GridLayer
from sacnn.layers.structure_aware import Relations, StructureAware
from sacnn.ops.convolution import Wiring, convolve
from sacnn.ops.devices import whole
from sacnn.ops.dtypes import wide
from sacnn.ops.filter import Filter, Matrices, relations_of_edges
from sacnn.ops.folding import fold, unfold
from sacnn.ops.sliding import slide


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
        if self.order is None and window.taps > MAX_ORDER:
            raise InputError(
                f"order defaults to the kernel's {window.taps:,} taps, and the limit is "
                f"{MAX_ORDER}. Give an order."
            )
        filter_ = self._filter(window.taps if self.order is None else self.order, x.shape[-1])
        slots = jnp.asarray(window.taps, wide(x.dtype))
        anchors = self._anchors(jnp.arange(window.taps), slots)
        matrices = self._parameters(filter_, anchors, slots, degree=slots)
        if self._is_watched():
            self._sow_relations(filter_, matrices.metric, x, window, anchors)

        def on_grid(
            matrices: Matrices, anchors: jax.Array, slots: jax.Array, x: jax.Array
        ) -> jax.Array:
            if matrices.metric is None:
                kernel = fold(filter_.expand(anchors), matrices.coefficients)
                return slide(window, x, kernel, filter_.precision)
            tables = window.neighbourhoods()
            senders = tables.incoming.indices
            cells = jnp.broadcast_to(anchors, senders.shape)
            wiring = Wiring(tables, senders[:, window.centre_tap], cells, slots)
            return convolve(filter_, wiring, matrices, lax.collapse(x, 1, -1), self.custom_vjp)

        return Partial(on_grid, matrices, anchors, slots)

    @nn.nowrap
    def _sow_relations(
        self, filter_: Filter, metric: Any, x: jax.Array, window: Window, anchors: jax.Array
    ) -> None:
        sources = window.sources(jnp)
        fields = sources, sources[:, window.centre_tap, None], anchors[None]
        senders, receivers, of_edges = map(jnp.ravel, jnp.broadcast_arrays(*fields))
        edges = senders, receivers, of_edges
        slots = jnp.asarray(window.taps, anchors.dtype)
        values = relations_of_edges(filter_, metric, lax.collapse(whole(x), 1, -1), *edges, slots)
        self.sow("intermediates", "relations", Relations(*edges, values))

    @nn.nowrap
    def kernel_of(self, params: Any) -> jax.Array:
        """The ordinary kernel [*kernel_size, in, out] that it is with each edge at its anchor."""
        coefficients = params["coefficients"]
        kernel = fold(self._basis_at_anchors(coefficients.dtype), coefficients)
        return kernel.reshape(*np.atleast_1d(self.kernel_size), *kernel.shape[1:])

    @nn.nowrap
    def parameters_for(self, kernel: jax.Array) -> dict[str, jax.Array]:
        """The inverse of `kernel_of`: coefficients, and the metric that leaves the anchors be."""
        if self.structure not in ("fixed", "anchored"):
            raise InputError(
                f"To equal an ordinary layer it must be fixed or anchored, not {self.structure}."
            )
        dtype, channels = wide(kernel.dtype), kernel.shape[-2]
        with jax.ensure_compile_time_eval():
            basis = self._basis_at_anchors(dtype)
        params = {"coefficients": unfold(basis, lax.collapse(kernel, 0, -2))}
        if self.structure == "anchored":
            params["metric"] = jnp.zeros((channels, channels))
        return jax.tree.map(lambda values: values.astype(self.param_dtype), params)

    @nn.nowrap
    def _basis_at_anchors(self, dtype: Any) -> jax.Array:
        """[order, taps]."""
        taps = int(np.prod(self.kernel_size))
        anchors = self._anchors(jnp.arange(taps), jnp.asarray(taps, wide(dtype)))
        return self._filter(self.order or taps, channels=1).expand(anchors)
