import flax.linen as nn
import jax
import numpy as np
import pytest

from sacnn import GCNConv, Graph, MaskedBatchNorm, Pyramid, coarsen, graph_max_pool, masked_mean
from sacnn.errors import InputError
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


def test_a_filler_does_not_pick_up_the_bias():
    """In a stack, the lone vertex has a padding vertex beside it as well as a filler."""
    lone, pair = Graph.from_edges([], [], 1), Graph.from_edges([0], [1], 2)
    pyramid = Pyramid.stack([coarsen(lone, 1), coarsen(pair, 1)])
    assert pyramid.clusters[0][0].tolist() == [[0, -1]]
    variables = {"params": {"kernel": np.ones((1, 1)), "bias": np.ones(1)}}
    x = np.array([[[-3.0], [0]], [[0], [0]]])
    y = jax.jit(GCNConv(1).apply)(variables, x, pyramid.graphs[0])
    assert y[0].tolist() == [[-2], [0]]
    assert jax.jit(graph_max_pool)(nn.relu(y), pyramid.clusters[0])[0].tolist() == [[0]]


def test_integers_and_lists_are_not_rounded():
    @jax.jit
    def results():
        x, mask = [[1], [2], [3], [6]], [1, 1, 1, 0]
        y, _ = MaskedBatchNorm().init_with_output(jax.random.key(0), x, mask)
        return y, masked_mean(x, [1, 1, 0, 0]), graph_max_pool(x, [[0, 1], [2, 3]])

    normalised, mean, pooled = results()
    assert_close(normalised, np.array([[-1], [0], [1], [0]]) * 1.5**0.5)
    assert (mean.tolist(), pooled.tolist()) == ([1.5], [[2], [6]])


@pytest.mark.parametrize(
    "function, shape, second, message",
    [
        (masked_mean, (3, 1), [True], r"shape \[..., 1, channels\]"),
        (masked_mean, (3, 3, 1), MASK, r"shape \[2, ..., 3, channels\]"),
        (masked_mean, (3, 1), None, "vertex_mask must be"),
        (graph_max_pool, (4, 1), [[0, 1]], "not those of the 4 vertices"),
        (jax.jit(graph_max_pool), (4, 1), np.array([[0, 1]]), "not those of the 4 vertices"),
        (graph_max_pool, (2, 1), [[0, 1], [2, 3]], "not those of the 2 vertices"),
        (graph_max_pool, (2, 1), [[0.0, 1.0]], "clusters must be integers"),
        (graph_max_pool, (2,), [[0, 1]], r"shape \[..., vertices, channels\]"),
    ],
)
def test_another_graphs_mask_or_clusters_are_refused(function, shape, second, message):
    with pytest.raises(InputError, match=message):
        function(np.ones(shape), second)


def test_a_stack_pools_as_each_graph_does_alone():
    pair, lone = Graph.from_edges([0], [1], 3), Graph.from_edges([], [], 1)
    stack = Pyramid.stack([coarsen(pair, 1), coarsen(lone, 1)])
    x = np.array([[-1, -2, -3], [-4, np.nan, np.inf]])[..., None]
    assert graph_max_pool(x, stack.clusters[0])[..., 0].tolist() == [[-1, -3], [-4, 0]]
    assert stack.graphs[1].vertex_mask.tolist() == [[True, True], [True, False]]
