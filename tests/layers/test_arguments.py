"""What every convolution does with arguments that are unusual, wrong or too large."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import sacnn
from sacnn.errors import InputError
from tests.layers import compared

GRAPH = sacnn.Graph.grid((4,))
X, IMAGES = np.ones((2, 4, 3)), np.ones((2, 5, 5, 3))
ON_GRIDS = [sacnn.SAConv, *compared.GRID.values()]
ON_GRAPHS = [sacnn.SAGraphConv, sacnn.NodeVaryingFilter, *(m for m, _ in compared.GRAPH.values())]
CASES = [
    *(pytest.param(module, IMAGES, (), id=module.__name__) for module in ON_GRIDS),
    *(pytest.param(module, X, (GRAPH,), id=module.__name__) for module in ON_GRAPHS),
]


def output(layer, *arguments):
    """Its shape and type. The arguments reach the layer as they are, and nothing is computed."""
    return jax.eval_shape(lambda: layer.init_with_output(jax.random.key(0), *arguments)[0])


@pytest.mark.parametrize("module, x, graph", CASES)
def test_an_empty_batch_gives_an_empty_batch(module, x, graph):
    assert output(module(2), x[:0], *graph).shape == (0, *x.shape[1:-1], 2)


def test_nested_lists_of_integers_are_an_array():
    y = output(sacnn.GCNConv(2), [[1], [2], [3], [4]], GRAPH)
    assert (y.shape, y.dtype) == ((4, 2), jnp.float32)
    assert output(sacnn.ClassicConv(2, 3), [[1], [2]]).shape == (2, 2)


@pytest.mark.parametrize("module, x, graph", CASES)
def test_every_layer_names_a_mistake(module, x, graph):
    for layer, inputs, message in [
        (module(2.0), x, "features must be a whole number"),
        (module(2**32), x, "would have the shape .* the limit is 4,294,967,296 values"),
        (module(2, dtype=jnp.int32), x, "dtype must be a floating type"),
        (module(2), None, "x must be real numbers"),
        (module(2), jnp.asarray(x * 1j), "x must be real numbers"),
        (module(2), x[..., :0], "at least one channel"),
    ]:
        with pytest.raises(InputError, match=message):
            output(layer, inputs, *graph)


@pytest.mark.parametrize("module", ON_GRAPHS)
def test_swapped_arguments_are_named(module):
    with pytest.raises(InputError, match=r"graph must be a sacnn\.Graph; got ndarray"):
        output(module(2), GRAPH, X)


@pytest.mark.parametrize(
    "layer", [sacnn.SpectralConv(2), sacnn.NodeVaryingFilter(shift="laplacian")]
)
def test_prepare_takes_one_graph(layer):
    for graph, message in (np.eye(4), "must be a sacnn"), (sacnn.Graph.stack([GRAPH]), "a stack"):
        with pytest.raises(InputError, match=message):
            layer.prepare(graph)


@pytest.mark.parametrize(
    "module, option",
    [
        (sacnn.SAGraphConv, "order"),
        (sacnn.ChebConv, "order"),
        (sacnn.SpectralConv, "order"),
        (sacnn.DynamicFilterConv, "kernels"),
        (sacnn.EdgeConditionedConv, "kernels"),
        (sacnn.MoNetConv, "kernels"),
        (sacnn.NodeVaryingFilter, "taps"),
    ],
)
def test_the_limit_on_order(module, option):
    with pytest.raises(InputError, match=f"{option} must be a whole number from 1 to 512; got 513"):
        output(module(2, **{option: 513}), X, GRAPH)


@pytest.mark.parametrize(
    "layer, shape, message",
    [
        (sacnn.SAConv(2, (23, 23)), (5, 5), "defaults to the kernel's 529 taps"),
        (sacnn.SAConv(2, order=513), (5, 5), "order must be a whole number from 1 to 512"),
        (sacnn.SAConv(2, (10**9, 1), padding="CIRCULAR"), (5, 5), "the limit is 4,096"),
        (sacnn.SAConv(2, (21, 21)), (1000, 1000), "441,000,000 edges"),
        (sacnn.ActiveConv(2, (21, 21)), (1000, 1000), "441,000,000 edges"),
        (sacnn.SAConv(2, (3.0, 3.0)), (5, 5), "kernel_size must be a whole number"),
        (sacnn.SAConv(2, strides=1.5), (5, 5), "strides must be a whole number"),
        (sacnn.SAConv(2, padding=[(0.5, 1), (1, 1)]), (5, 5), "padding must be whole numbers"),
    ],
)
def test_a_window_that_cannot_work_is_refused(layer, shape, message):
    with pytest.raises(InputError, match=message):
        output(layer, np.ones((*shape, 1)))


def test_the_largest_kernel_of_a_config_is_within_the_limits():
    assert output(sacnn.SAConv(2, (21, 21)), np.ones((224, 224, 3))).shape == (224, 224, 2)


def test_a_spectral_basis_that_is_too_large_is_not_begun():
    graph = sacnn.Graph.from_edges([], [], 2**18, self_loops=False)
    with pytest.raises(InputError, match="Keep at most 4,096 eigenvectors"):
        sacnn.SpectralConv(2, eigenvectors=4097).prepare(graph)
