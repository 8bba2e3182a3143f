import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sacnn.ops.bases import BASES
from sacnn.ops.structures import uniform_spacing
from tests.reference import VANDERMONDE


@pytest.mark.parametrize("name", BASES)
@pytest.mark.parametrize("order", [1, 2, 3, 9, 160])
def test_bases_match_numpy(name, order):
    r = np.linspace(-1, 1, 41, dtype=np.float32)
    expected = VANDERMONDE[name](r.astype(np.float64), order - 1).T
    np.testing.assert_allclose(BASES[name](jnp.asarray(r), order), expected, atol=1e-4)


@pytest.mark.parametrize("name, slope", [("chebyshev", 159**2), ("legendre", 159 * 160 / 2)])
def test_the_slope_at_one_is_finite_and_right(name, slope):
    assert jax.grad(lambda r: BASES[name](r, 160)[-1])(1.0) == pytest.approx(slope, rel=1e-3)


def test_uniform_spacing_gives_the_papers_example():
    assert uniform_spacing(jnp.arange(3), 3).tolist() == [-0.5, 0, 0.5]
