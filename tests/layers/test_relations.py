"""The relations that a layer sows are those that it convolves with."""

import jax
import numpy as np
import pytest

import sacnn

RANDOM = np.random.default_rng(0)


def watched(layer, *arguments):
    shapes = jax.eval_shape(layer.init, jax.random.key(0), *arguments)
    assert [*shapes] == ["params"]
    variables = jax.tree.map(lambda leaf: RANDOM.normal(size=leaf.shape).astype("f4"), shapes)
    y, sown = jax.jit(lambda *a: layer.apply(*a, mutable="intermediates"))(variables, *arguments)
    return np.asarray(y), variables["params"], *jax.device_get(sown["intermediates"]["relations"])


def equation_5(params, x, senders, receivers, relations):
    y = np.tile(params["bias"], (len(x), 1))
    for j, i, r in zip(senders, receivers, relations, strict=True):
        if j >= 0:
            y[i] += x[j] @ np.polynomial.chebyshev.chebval(r, params["coefficients"])
    return y


@pytest.mark.parametrize("structure", ["learned", "fixed", "anchored"])
def test_on_a_grid(structure):
    x = RANDOM.normal(size=(2, 4, 5, 3)).astype("f4")
    y, params, (senders, receivers, _, values) = watched(sacnn.SAConv(2, structure=structure), x)
    expected = equation_5(params, x[1].reshape(20, 3), senders, receivers, values[1])
    np.testing.assert_allclose(y[1].reshape(20, 2), expected, atol=1e-3)


def test_on_a_stack_of_graphs():
    graphs = [sacnn.Graph.from_adjacency(RANDOM.random((n, n)).round() * 2) for n in (6, 4)]
    x, layer = (
        RANDOM.normal(size=(2, 6, 3)).astype("f4"),
        sacnn.SAGraphConv(2, 4, structure="anchored"),
    )
    y, params, (senders, receivers, _, values) = watched(layer, x, sacnn.Graph.stack(graphs))
    expected = equation_5(params, x[1], senders[1], receivers[1], values[1])
    np.testing.assert_allclose(y[1, :4], expected[:4], atol=1e-4)
