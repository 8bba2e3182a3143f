"""The spectral convolution."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from sacnn.errors import InputError
from sacnn.graph import Graph
from sacnn.graph.cache import Derived
from sacnn.graph.checks import check_count
from sacnn.graph.spectrum import laplacian_basis
from sacnn.layers.layer import check_order
from sacnn.layers.on_graph import GraphLayer, check_graph, on_each_graph

MAX_EIGENVECTORS = 8192
MAX_BASIS = 2**30


class SpectralConv(GraphLayer):
    """Smooth multipliers in one graph's Fourier basis (SCN; Henaff, Bruna and LeCun 2015).

        y = Σ_f u_f (u_fᵀ x) G_f + b,    G_f = Σ_k B_k(f) W_k

    The u_f are the normalised Laplacian's smoothest eigenvectors, and the B_k are cubic B-splines
    on evenly spaced knots over their ranks f. The parameters are `kernel` W [order, in, out] and
    `bias`.

    Attributes:
      order: the number of splines. Fewer than four have a lower degree.
      eigenvectors: the most that are kept.
    """

    order: int = 9
    eigenvectors: int = 512

    takes_stacks = False

    @nn.nowrap
    def _convolve(self, x: jax.Array, graph: Graph) -> jax.Array:
        check_order("order", self.order)
        channels, basis = x.shape[-1], self._basis(graph).of(graph).astype(x.dtype)
        kernel = self._weights("kernel", self.order, channels, self.features, fan_in=channels)
        splines = jnp.asarray(_splines(basis.shape[1], self.order), kernel.dtype)
        multipliers = self._dot(splines, lax.collapse(kernel, 1)).reshape(-1, *kernel.shape[1:])

        def convolve(
            basis: jax.Array, multipliers: jax.Array, x: jax.Array, graph: Graph
        ) -> jax.Array:
            spectrum = self._dot(basis.T, lax.collapse(x.swapaxes(0, 1), 1))
            spectrum = self._dot(spectrum.reshape(len(spectrum), len(x), channels), multipliers)
            y = self._dot(basis, lax.collapse(spectrum, 1))
            return y.reshape(len(y), len(x), self.features).swapaxes(0, 1)

        return on_each_graph(Partial(convolve, basis, multipliers), x, graph, self._bias())

    @nn.nowrap
    def prepare(self, graph: Graph) -> Graph:
        """The graph with its basis, which should be kept with the weights that were trained on it.

        Where eigenvalues repeat, as on a grid, another machine may find another basis.
        """
        check_graph(graph, one_graph_for="prepare")
        return self._basis(graph).attach(graph)

    @nn.nowrap
    def _basis(self, graph: Graph) -> Derived:
        vertices = graph.vertex_mask.shape[-1]
        count = min(check_count("eigenvectors", self.eigenvectors, MAX_EIGENVECTORS), vertices)
        if vertices * count > MAX_BASIS:
            raise InputError(
                f"{count:,} eigenvectors of {vertices:,} vertices are more than {MAX_BASIS:,} "
                f"values. Keep at most {MAX_BASIS // vertices:,} eigenvectors."
            )
        return Derived("eigenvectors", laplacian_basis, (count,), (vertices, count), np.float32)


def _splines(count: int, order: int) -> np.ndarray:
    """[count, order]: each spline at `count` evenly spaced points."""
    from scipy.interpolate import BSpline  # Slow to import.

    degree = min(order - 1, 3)
    knots = np.pad(np.linspace(0, 1, order - degree + 1), degree, mode="edge")
    return BSpline.design_matrix(np.linspace(0, 1, count), knots, degree).toarray()
