import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sacnn import Graph, SAGraphConv
from sacnn.errors import InputError
from sacnn.ops import tiling
from tests import reference
from tests.layers.helpers import (
    STRUCTURES,
    assert_close,
    assert_matches_reference,
    forward_and_backward,
)

# Directed and weighted. Vertex 0 is a hub both ways, with tied weights; 1 has a loop of its own;
# 2 -> 3 is listed twice; 13 has no edge.
VERTICES = 14
EDGES = [
    *((j, 0, 1 + j // 2) for j in range(1, 13)),
    *((0, i, 0.5) for i in range(2, 13)),
    (1, 1, 0.1),
    (2, 3, 2),
    (2, 3, 2),
    (4, 3, 0.2),
]
LOOPS = [(i, i, 1) for i in range(VERTICES) if i != 1]


def make_graph(edges=EDGES, vertices=VERTICES, **options):
    senders, receivers, weights = np.reshape(edges, (-1, 3)).T
    return Graph.from_edges(senders, receivers, vertices, weights, **options)


def make_case(structure, order=4, shape=(VERTICES, 3), seed=0):
    rng = np.random.default_rng(seed)
    return reference.random_params(rng, order, shape[-1], 2, structure), rng.normal(size=shape)


def test_the_example_graph_gives_its_hub_several_rows():
    for table in make_graph().tables:
        assert 0 in table.hubs


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("basis, spacing", [("chebyshev", "chebyshev"), ("legendre", "uniform")])
def test_output_and_gradients_match_the_equations(structure, basis, spacing):
    params, x = make_case(structure)
    assert_matches_reference(
        SAGraphConv(2, 4, basis=basis, structure=structure, spacing=spacing),
        lambda: reference.graph_conv(params, x, EDGES + LOOPS, structure, basis, spacing),
        params,
        x,
        make_graph(),
    )


@pytest.mark.parametrize("order", [1, 2, 20])
def test_orders_on_either_side_of_the_recurrence(order):
    params, x = make_case("learned", order, (VERTICES, 1))
    assert_matches_reference(
        SAGraphConv(2, order),
        lambda: reference.graph_conv(params, x, EDGES, "learned"),
        params,
        x,
        make_graph(self_loops=False),
    )


@pytest.mark.parametrize("structure", ["fixed", "anchored"])
def test_given_relations_are_the_anchors_and_have_gradients(structure):
    params, x = make_case(structure, shape=(2, VERTICES, 3))
    relations = np.linspace(-0.9, 0.9, len(EDGES))
    graph = make_graph(relations=relations, self_loops=False)

    def actual(relations):
        changed = graph._replace(edges=graph.edges._replace(relations=relations))
        return SAGraphConv(2, 4, structure=structure).apply({"params": params}, x, changed).sum()

    def expected():
        return np.sum(
            [reference.graph_conv(params, e, EDGES, structure, relations=relations) for e in x]
        )

    value, gradient = jax.jit(jax.value_and_grad(actual))(relations)
    assert_close(value, expected())
    assert_close(gradient, reference.numerical_gradient(expected, relations))


@pytest.mark.parametrize("structure", STRUCTURES)
def test_order_160_is_right_and_finite_at_saturation(structure):
    params, x = make_case(structure, order=160)
    layer, dy = SAGraphConv(2, 160, structure=structure), np.ones((VERTICES, 2))
    relations = np.resize([-1, 1, 0.3], len(EDGES))
    graph = make_graph(relations=relations, self_loops=False)
    y, *_ = forward_and_backward(layer, params, x, dy, graph)
    assert_close(y, reference.graph_conv(params, x, EDGES, structure, relations=relations), 3e-3)
    saturated = forward_and_backward(layer, params, 100 * x, dy, graph)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(saturated))


def test_theorem_1():
    """y_i = vᵀ P_i x_i, where P_i [order, neighbours] depends on the relations alone."""
    params, x = make_case("learned", order=5, shape=(VERTICES, 1))
    y = jax.jit(SAGraphConv(2, 5).apply)({"params": params}, x, make_graph())
    for i in range(VERTICES):
        local = np.array([x[j, 0] for j, receiver, _ in EDGES + LOOPS if receiver == i])
        relations = np.tanh(local * params["metric"][0, 0] * x[i, 0])
        transform = np.cos(np.arange(5)[:, None] * np.arccos(relations))
        assert_close(y[i], params["coefficients"][:, 0].T @ transform @ local + params["bias"])


def test_a_graph_without_edges_gives_the_bias():
    params, x = make_case("learned", shape=(3, 3))
    graph = make_graph([], 3, self_loops=False)
    y, _, dx = forward_and_backward(SAGraphConv(2, 4), params, x, np.ones((3, 2)), graph)
    assert_close(y, np.tile(params["bias"], (3, 1)))
    assert not dx.any()


small_edge_lists = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(1, 2)))


@pytest.mark.parametrize("structure", STRUCTURES)
@hypothesis.settings(max_examples=6)
@hypothesis.given(small_edge_lists, st.permutations(range(6)))
@hypothesis.example([(1, 0, 1), (2, 0, 1), (3, 0, 2)], [5, 2, 1, 0, 3, 4])
def test_renumbering_the_vertices_permutes_the_output(structure, edges, new):
    params, x = make_case(structure, shape=(6, 3))
    apply = jax.jit(SAGraphConv(2, 4, structure=structure).apply)
    renumbered = make_graph([(new[j], new[i], w) for j, i, w in reversed(edges)], 6)
    y = apply({"params": params}, x[np.argsort(new)], renumbered)
    assert_close(y[np.array(new)], apply({"params": params}, x, make_graph(edges, 6)))


@pytest.mark.parametrize("structure", STRUCTURES)
@hypothesis.settings(max_examples=3)
@hypothesis.given(small_edge_lists, st.sampled_from([np.nan, np.inf, -1e30]))
@hypothesis.example([(0, 1, 1), (1, 0, 1), (1, 2, 1), (2, 1, 1)], np.nan)
def test_padding_with_garbage_changes_nothing(structure, edges, garbage):
    layer, small, large = SAGraphConv(2, 4, structure=structure), make_graph(edges, 6), make_graph()
    params, x = make_case(structure, shape=(2, VERTICES, 3))
    dy = np.random.default_rng(1).normal(size=(2, VERTICES, 2))
    x[0, 6:] = dy[0, 6:] = garbage

    y, d_params, dx = forward_and_backward(layer, params, x, dy, Graph.stack([small, large]))
    y_small, d_small, dx_small = forward_and_backward(layer, params, x[0, :6], dy[0, :6], small)
    y_large, d_large, dx_large = forward_and_backward(layer, params, x[1], dy[1], large)
    for stacked, first, second in [(y, y_small, y_large), (dx, dx_small, dx_large)]:
        assert_close(stacked, np.stack([np.pad(first, ((0, VERTICES - 6), (0, 0))), second]))
    for name in params:
        assert_close(d_params[name], d_small[name] + d_large[name])


def test_a_path_and_a_triangle_in_one_batch_each_give_what_they_give_alone():
    path = Graph.from_edges([0, 1, 1, 2], [1, 0, 2, 1], 3)
    triangle = Graph.from_adjacency(1 - np.eye(3))
    params, x = make_case("learned", shape=(2, 3, 3))
    apply = jax.jit(SAGraphConv(2, 4).apply)
    alone = [apply({"params": params}, *pair) for pair in zip(x, [path, triangle], strict=True)]
    assert_close(apply({"params": params}, x, Graph.stack([path, triangle])), alone)


def test_a_stack_passes_through_vmap_and_new_graphs_do_not_retrace():
    params, x = make_case("anchored", shape=(2, VERTICES, 3))
    layer, traces = SAGraphConv(2, 4, structure="anchored"), []
    graphs = [make_graph(EDGES[-3:], 5), make_graph()]

    @jax.jit
    @jax.vmap
    def apply(x, graph):
        traces.append(1)
        return layer.apply({"params": params}, x, graph)

    expected = reference.graph_conv(params, x[1], EDGES + LOOPS, "anchored")
    assert_close(apply(x, Graph.stack(graphs))[1], expected)
    assert_close(apply(x[::-1], Graph.stack(graphs[::-1]))[0], expected)
    assert len(traces) == 1


@pytest.mark.parametrize("structure", ["fixed", "anchored"])
@pytest.mark.parametrize("budget", [100, 1500], ids=["within an example", "across examples"])
def test_tiles_change_nothing(structure, budget, monkeypatch):
    params, x = make_case(structure, shape=(5, VERTICES, 3))
    dy = np.random.default_rng(1).normal(size=(5, VERTICES, 2))
    arguments = SAGraphConv(2, 4, structure=structure), params, x, dy, make_graph()
    whole = forward_and_backward(*arguments)
    monkeypatch.setattr(tiling, "CPU_TILE", budget)
    monkeypatch.setattr(tiling, "ACCELERATOR_TILE", budget)
    jax.clear_caches()
    try:
        jax.tree.map(assert_close, forward_and_backward(*arguments), whole)
    finally:
        jax.clear_caches()


def test_without_the_custom_vjp_forward_mode_works():
    params, x = make_case("learned")
    graph, direction = make_graph(), np.random.default_rng(1).normal(size=x.shape)
    layer = SAGraphConv(2, 4, custom_vjp=False)
    apply = jax.jit(lambda x: layer.apply({"params": params}, x, graph))
    _, slope = jax.jvp(apply, (jnp.asarray(x),), (jnp.asarray(direction),))
    above, below = (
        reference.graph_conv(params, x + step * direction, EDGES + LOOPS, "learned")
        for step in (1e-6, -1e-6)
    )
    assert_close(slope, (above - below) / 2e-6)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_bfloat16_is_close_to_float32(structure):
    params, x = make_case(structure)
    dy, graph = np.random.default_rng(1).normal(size=(VERTICES, 2)), make_graph()
    narrow, wide = (
        forward_and_backward(SAGraphConv(2, 4, structure=structure, dtype=t), params, x, dy, graph)
        for t in (jnp.bfloat16, jnp.float32)
    )
    assert narrow[0].dtype == jnp.bfloat16
    jax.tree.map(lambda a, b: assert_close(a, b, 0.05), narrow, wide)


def test_bfloat16_sums_over_a_hub_and_over_tiles_do_not_stall(monkeypatch):
    """Added in bfloat16, 256 + 1 is 256. Here every example is a tile of its own."""
    monkeypatch.setattr(tiling, "CPU_TILE", 1)
    layer = SAGraphConv(1, 1, structure="fixed", dtype=jnp.bfloat16)
    params = {"coefficients": np.ones((1, 1, 1)), "bias": np.zeros(1)}
    star = Graph.from_edges(np.arange(5000), np.zeros(5000), 5000)
    assert layer.apply({"params": params}, np.ones((5000, 1)), star)[0] == pytest.approx(5000, 0.01)
    params["coefficients"], x, dy = np.ones((1, 3, 1)), np.ones((600, 1, 3)), np.ones((600, 1, 1))
    _, gradients, _ = forward_and_backward(layer, params, x, dy, Graph.from_edges([], [], 1))
    assert all((gradient == 600).all() for gradient in gradients.values())


@pytest.mark.parametrize("channels, budget", [(1, 10**6), (2, 300)])
def test_a_batch_of_narrow_signals_is_each_signal_alone(channels, budget, monkeypatch):
    monkeypatch.setattr(tiling, "CPU_TILE", budget)
    params, x = make_case("fixed", shape=(9, VERTICES, channels))
    dy, graph = np.random.default_rng(1).normal(size=(9, VERTICES, 2)), make_graph()
    layer = SAGraphConv(2, 4, structure="fixed")
    together = forward_and_backward(layer, params, x, dy, graph)
    alone = jax.vmap(lambda *pair: forward_and_backward(layer, params, *pair, graph))
    y, d_params, dx = alone(x, dy)
    jax.tree.map(assert_close, together, (y, jax.tree.map(lambda d: d.sum(0), d_params), dx))


def test_no_rank_is_promoted_implicitly():
    params, x = make_case("anchored")
    with jax.numpy_rank_promotion("raise"):
        layer = SAGraphConv(2, 4, structure="anchored")
        y, *_ = forward_and_backward(layer, params, x, np.ones((VERTICES, 2)), make_graph())
    assert_close(y, layer.apply({"params": params}, x, make_graph()))


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(
    "order, degree, basis", [(2, 40, "chebyshev"), (160, 3, "chebyshev"), (40, 12, "legendre")]
)
def test_initial_output_variance_is_near_one(structure, order, degree, basis):
    rng = np.random.default_rng(0)
    senders = np.concatenate([rng.choice(200, degree, replace=False) for _ in range(200)])
    graph = Graph.from_edges(senders, np.repeat(range(200), degree), 200, rng.random(len(senders)))
    layer = SAGraphConv(32, order, structure=structure, basis=basis)
    y, _ = jax.jit(layer.init_with_output)(jax.random.key(0), rng.normal(size=(200, 32)), graph)
    assert 0.7 < y.var() < 1.4


@pytest.mark.parametrize(
    "options, shape, message",
    [
        ({"structure": "free"}, (VERTICES, 3), "structure must be one of"),
        ({"basis": "fourier"}, (VERTICES, 3), "basis must be one of"),
        ({"spacing": "even"}, (VERTICES, 3), "spacing must be one of"),
        ({"order": None}, (VERTICES, 3), "order must be"),
        ({"order": 0}, (VERTICES, 3), "order must be"),
        ({}, (VERTICES + 1, 3), r"\[\.\.\., 14, channels\]"),
        ({}, (VERTICES,), r"\[\.\.\., 14, channels\]"),
    ],
)
def test_mistakes_are_named(options, shape, message):
    with pytest.raises(InputError, match=message):
        SAGraphConv(2, **options).init(jax.random.key(0), np.ones(shape), make_graph())
