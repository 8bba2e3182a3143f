import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sacnn.ops.bases import BASES
from sacnn.ops.structures import anchored, uniform_spacing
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


@pytest.mark.parametrize("dtype, error", [(np.float32, 1e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("slots", [1, 9, 441])
def test_the_anchored_rule_turns_the_anchor_exactly(slots, dtype, error):
    scores, anchors = np.meshgrid(np.linspace(-30, 30, 61), np.arange(-32, 33) / 32)
    expected = np.cos(np.arccos(anchors) + np.pi / (2 * slots) * np.tanh(scores / 2))
    with jax.enable_x64():
        found = anchored(*(jnp.asarray(a, dtype) for a in (scores, anchors, slots)), channels=4)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, rtol=0, atol=error)


def test_uniform_spacing_gives_the_papers_example():
    assert uniform_spacing(jnp.arange(3), 3).tolist() == [-0.5, 0, 0.5]
