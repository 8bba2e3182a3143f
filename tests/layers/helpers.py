import functools

import jax
import numpy as np

from tests.reference import numerical_gradient

STRUCTURES = ["learned", "fixed", "anchored"]


def assert_close(actual, expected, tolerance=1e-4):
    """Equal to within a fraction of the largest expected value, and finite."""
    expected = np.asarray(expected, np.float64)
    assert np.isfinite(expected).all()
    assert actual.shape == expected.shape
    atol = tolerance * max(np.abs(expected).max(), 1e-3)
    np.testing.assert_allclose(np.asarray(actual, np.float64), expected, rtol=0, atol=atol)


@functools.partial(jax.jit, static_argnums=0)
def forward_and_backward(layer, params, x, dy, *graph):
    """y, the parameters' gradients, and x's."""
    y, pull_back = jax.vjp(lambda p, x: layer.apply({"params": p}, x, *graph), params, x)
    return y, *pull_back(dy.astype(y.dtype))


def assert_matches_reference(layer, reference, params, x, *graph):
    """Checks the output and every gradient against `reference()`, which reads params and x."""
    expected = reference()
    dy = np.random.default_rng(0).normal(size=expected.shape)
    y, d_params, dx = forward_and_backward(layer, params, x, dy, *graph)
    assert_close(y, expected)
    for gradient, array in [(dx, x), *((d_params[name], params[name]) for name in params)]:
        assert_close(gradient, numerical_gradient(lambda: np.sum(reference() * dy), array))
