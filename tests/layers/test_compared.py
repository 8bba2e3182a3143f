"""The compared convolutions. make_references.py says where the expected values come from."""

import flax.linen as nn
import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import sacnn
from sacnn import Graph
from sacnn.errors import InputError
from sacnn.ops import tiling
from tests.layers import compared
from tests.layers.compared import GRAPH, GRID, INDEX, VERTICES, WEIGHTS, make_graph, make_layer
from tests.layers.helpers import assert_close, forward_and_backward

KEY = jax.random.key(0)
X = np.random.default_rng(0).normal(size=(2, VERTICES, 3)).astype(np.float32)
STACKABLE = ["dfn", "ecc", "monet", "cheb", "gcn"]


def stored(case):
    """The reference arrays of a case, and the parameters among them."""
    with np.load(compared.REFERENCES) as file:
        prefix = compared.name_of(case) + "/"
        arrays = {key.removeprefix(prefix): file[key] for key in file if key.startswith(prefix)}
    return arrays, {k: v for k, v in arrays.items() if f"d_{k}" in arrays and k != "x"}


def assert_matches_peer(case, tolerance=1e-4, **options):
    (arrays, params), (layer, _, graph) = stored(case), make_layer(case[0], case[3], **options)
    y, gradients, dx = forward_and_backward(layer, params, arrays["x"], arrays["dy"], *graph)
    assert y.dtype == options.get("dtype", jnp.float32)
    for name, actual in {"y": y, "d_x": dx, **{f"d_{k}": v for k, v in gradients.items()}}.items():
        assert_close(actual, arrays[name], tolerance)


def test_the_example_graph_gives_its_hub_several_rows():
    assert all(0 in table.hubs for table in make_graph().tables)


@pytest.mark.parametrize("case", compared.CASES, ids=compared.name_of)
def test_outputs_and_gradients_match_torch_and_pyg(case):
    assert_matches_peer(case)


@pytest.mark.parametrize("case", [("deformable", 2, 5, 2), ("dfn", 8, 1, 1), ("ecc", 8, 1, 1)])
def test_tiles_change_nothing(case, monkeypatch):
    monkeypatch.setattr(tiling, "CPU_TILE", 200)
    jax.clear_caches()
    assert_matches_peer(case)
    jax.clear_caches()


@pytest.mark.parametrize("method", ["separable", "active", *GRAPH])
def test_bfloat16(method):
    assert_matches_peer((method, 2, 5, 1 + (method in GRID)), 0.06, dtype=jnp.bfloat16)


@hypothesis.settings(max_examples=6)
@hypothesis.given(
    module=st.sampled_from([sacnn.ClassicConv, sacnn.ActiveConv, sacnn.DeformableConv]),
    kernel_size=st.sampled_from([(1, 1), (2, 3), (4, 1)]),
    strides=st.sampled_from([1, (2, 3)]),
    padding=st.sampled_from(["SAME", "VALID", "CIRCULAR"]),
    kernel_dilation=st.sampled_from([1, 2]),
)
def test_with_zero_offsets_it_is_nn_conv(module, **window):
    images = np.random.default_rng(0).normal(size=(2, 7, 8, 3))
    y, variables = jax.jit(module(4, **window).init_with_output)(KEY, images)
    params = {name: variables["params"][name] for name in ("kernel", "bias")}
    assert_close(y, nn.Conv(4, **window).apply({"params": params}, images))


@pytest.mark.parametrize("kernel_size", [(4,), (2, 1, 3)])
def test_separable_is_two_flax_convolutions_in_any_dimension(kernel_size):
    x = np.random.default_rng(0).normal(size=(2, *[6] * len(kernel_size), 3))
    window = {"kernel_size": kernel_size, "strides": 2, "kernel_dilation": 2}
    y, variables = sacnn.SeparableConv(4, **window).init_with_output(KEY, x)
    depthwise, pointwise = (variables["params"][name] for name in ("depthwise", "pointwise"))
    flax = nn.Conv(3, **window, feature_group_count=3, use_bias=False)
    assert_close(y, flax.apply({"params": {"kernel": depthwise[..., None, :]}}, x) @ pointwise)


@pytest.mark.parametrize("method", STACKABLE)
def test_each_graph_of_a_stack_gives_what_it_gives_alone(method):
    (layer, *_), graphs = make_layer(method), [Graph.grid((3,), 3), make_graph(features=None)]
    graphs[0] = Graph.from_adjacency(graphs[0].adjacency())
    padded = X.copy()
    padded[0, 3:] = np.nan
    params = jax.jit(layer.init)(KEY, padded, Graph.stack(graphs))["params"]
    dy = np.ones((2, VERTICES, compared.FEATURES))
    y, gradients, _ = forward_and_backward(layer, params, padded, dy, Graph.stack(graphs))
    small = forward_and_backward(layer, params, X[0, :3], dy[0, :3], graphs[0])
    large = forward_and_backward(layer, params, X[1], dy[1], graphs[1])
    assert_close(y, [np.pad(small[0], ((0, VERTICES - 3), (0, 0))), large[0]])
    jax.tree.map(lambda both, a, b: assert_close(both, a + b), gradients, small[1], large[1])


@pytest.mark.parametrize("method", ["ecc", "monet", "spectral", "cheb", "gcn"])
def test_added_self_loops_are_not_seen(method):
    layer, *_ = make_layer(method)
    y, variables = jax.jit(layer.init_with_output)(KEY, X, make_graph())
    assert_close(jax.jit(layer.apply)(variables, X, make_graph(self_loops=False)), y)


@pytest.mark.parametrize("method", GRAPH)
def test_a_graph_with_no_edges(method):
    layer, *_ = make_layer(method)
    graph = Graph.from_edges([], [], VERTICES, self_loops=False)
    assert np.isfinite(jax.jit(layer.init_with_output)(KEY, X, graph)[0]).all()


def test_without_features_an_edges_label_is_its_ends_degrees():
    layer, *_ = make_layer("monet")
    degrees = 1 + np.bincount(INDEX.ravel(), minlength=VERTICES) / 2
    y, variables = jax.jit(layer.init_with_output)(KEY, X, make_graph(features=None))
    assert_close(
        jax.jit(layer.apply)(variables, X, make_graph(features=degrees[INDEX.T] ** -0.5)), y
    )


def test_an_edge_of_weight_4_is_normalised_to_1():
    pair, x = Graph.from_adjacency([[0, 4], [4, 0]]), np.array([[1.0], [0]])
    second_term = {"params": {"kernel": np.array([[[0.0]], [[1]]])}}
    assert_close(sacnn.ChebConv(1, 2, use_bias=False).apply(second_term, x, pair), [[0], [-1]])


def test_a_given_loop_keeps_its_own_weight():
    x = np.array([[1.0], [0]])
    looped, identity = Graph.from_adjacency([[5, 4], [4, 0]]), {"params": {"kernel": np.eye(1)}}
    y = sacnn.GCNConv(1, use_bias=False).apply(identity, x, looped)
    assert_close(y, [[5 / 9], [4 / (9 * 5) ** 0.5]])


def test_the_gradient_reaches_the_edges_weights():
    def dense(weights):
        matrix = jnp.eye(VERTICES).at[*INDEX].set(weights)
        scale = matrix.sum(0) ** -0.5
        return jnp.sum(jnp.sin((scale[:, None] * matrix * scale[None]).T[None] @ X))

    def sparse(weights):
        edges = graph.edges._replace(weights=graph.edges.weights.at[: len(weights)].set(weights))
        layer, identity = sacnn.GCNConv(3, use_bias=False), {"params": {"kernel": np.eye(3)}}
        return jnp.sum(jnp.sin(layer.apply(identity, X, graph._replace(edges=edges))))

    graph = make_graph()
    assert_close(jax.jit(jax.grad(sparse))(WEIGHTS), jax.jit(jax.grad(dense))(WEIGHTS))


def test_a_prepared_graph_needs_no_call_to_the_host():
    layer, _, (graph,) = make_layer("spectral")
    y, variables = layer.init_with_output(KEY, X, graph)
    for given, calls_back in ((graph, True), (layer.prepare(graph), False)):
        assert ("callback" in str(jax.make_jaxpr(layer.apply)(variables, X, given))) == calls_back
        assert_close(jax.jit(layer.apply)(variables, X, given), y)


@pytest.mark.parametrize(
    "layer, arguments, message",
    [
        (sacnn.LocallyConnected(2), (X, Graph.stack([make_graph()] * 2)), "needs one graph"),
        (sacnn.SpectralConv(2), (X, Graph.stack([make_graph()] * 2)), "needs one graph"),
        (sacnn.ChebConv(2, order=0), (X, make_graph()), "order must be a whole number"),
        (sacnn.MoNetConv(2, kernels=1.5), (X, make_graph()), "kernels must be a whole number"),
        (sacnn.EdgeConditionedConv(2, kernels=1), (X, make_graph()), "2 or more kernels"),
        (sacnn.GCNConv(2), (X[:, 1:], make_graph()), r"shape \[..., 20, channels\]"),
        (sacnn.ActiveConv(2, kernel_size=3), (X,), "must have two axes"),
        (sacnn.DeformableConv(2, kernel_size=3), (X,), "must have two axes"),
    ],
)
def test_what_cannot_work_is_refused(layer, arguments, message):
    with pytest.raises(InputError, match=message):
        jax.eval_shape(layer.init, KEY, *arguments)
