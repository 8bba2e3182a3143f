import flax.linen as nn
import jax
import numpy as np

from sacnn import Graph, MaskedBatchNorm, Pyramid, coarsen, graph_max_pool, masked_mean
from tests.layers.helpers import assert_close

MASK = np.array([[True, True, False], [True, False, False]])
X = np.where(MASK[..., None], np.random.default_rng(0).normal(size=(2, 3, 4)), np.nan)


def test_batch_norm_on_padded_input_is_flaxs_on_the_rest():
    def run(layer, x, *mask):
        variables = layer.init(jax.random.key(0), x, *mask)

        def loss(x):
            y, changed = layer.apply(variables, x, *mask, mutable="batch_stats")
            return (y**3).sum(), (y, changed)

        return jax.grad(loss, has_aux=True)(x)

    dx, (y, statistics) = run(MaskedBatchNorm(momentum=0.5), X, MASK)
    expected_dx, (expected_y, expected) = run(nn.BatchNorm(False, momentum=0.5), X[MASK])
    jax.tree.map(assert_close, (dx[MASK], y[MASK], statistics), (expected_dx, expected_y, expected))
    assert not y[~MASK].any() and not dx[~MASK].any()


def test_a_batch_of_padding_is_zero_and_teaches_nothing():
    layer, nothing = MaskedBatchNorm(), np.zeros(3, bool)
    variables = layer.init(jax.random.key(0), X, nothing)
    y, changed = layer.apply(variables, X, nothing, mutable="batch_stats")
    assert not y.any() and not masked_mean(X, nothing).any()
    assert changed["batch_stats"]["var"].tolist() == [1] * 4


def test_the_mean_is_over_real_vertices():
    assert_close(masked_mean(X, MASK), np.nanmean(X, 1))


def test_a_filler_cannot_win():
    x, clusters = np.array([[-3.0], [5], [7]]), np.array([[0, -1], [1, 2]])
    assert graph_max_pool(x, clusters).tolist() == [[-3], [7]]
    assert graph_max_pool(nn.relu(x + 1), clusters)[0] == 0


def test_a_stack_pools_as_each_graph_does_alone():
    pair, lone = Graph.from_edges([0], [1], 3), Graph.from_edges([], [], 1)
    stack = Pyramid.stack([coarsen(pair, 1), coarsen(lone, 1)])
    x = np.array([[-1, -2, -3], [-4, np.nan, np.inf]])[..., None]
    assert graph_max_pool(x, stack.clusters[0])[..., 0].tolist() == [[-1, -3], [-4, 0]]
    assert stack.graphs[1].vertex_mask.tolist() == [[True, True], [True, False]]
