import jax
import numpy as np
import pytest
import scipy.special

from sacnn.ops.softmax import softmax_over_rows


@pytest.mark.parametrize("rows", [1, 9, 40])
def test_it_has_scipys_values_and_their_slopes_even_where_exp_overflows(rows):
    logits, change = np.random.default_rng(0).normal(size=(2, rows, 5))
    logits = (logits + np.array([0, 500, -500, 0, 0])).astype("f4")
    shares, pull_back = jax.vjp(jax.jit(softmax_over_rows), logits)
    (slopes,) = pull_back(change.astype("f4"))  # The Jacobian is symmetric.
    below, at, above = (scipy.special.softmax(logits + h * change, 0) for h in (-1e-5, 0, 1e-5))
    np.testing.assert_allclose(shares, at, atol=1e-6)
    np.testing.assert_allclose(slopes, (above - below) / 2e-5, atol=1e-5)
