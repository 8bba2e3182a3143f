import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest

from sacnn import Graph, NodeVaryingFilter
from sacnn.errors import InputError
from sacnn.graph.groups import degree_groups
from tests.layers.compared import INDEX, VERTICES, WEIGHTS
from tests.layers.helpers import assert_close, assert_matches_reference

KEY = jax.random.key(0)
ADJACENCY = np.zeros((VERTICES, VERTICES))
ADJACENCY[*INDEX], ADJACENCY[3, 3] = WEIGHTS, 0.5  # Directed, with a hub and one loop of its own.
GRAPH = Graph.from_adjacency(ADJACENCY)


def dense_shift(adjacency, shift):
    if shift == "adjacency":
        return adjacency.T / np.abs(np.linalg.eigvals(adjacency)).max()
    scale = np.diag([degree**-0.5 if degree else 0 for degree in adjacency.sum(1)])
    return np.eye(len(adjacency)) - scale @ adjacency.T @ scale


def dense_filter(params, x, shift, groups):
    """Σ_k diag(C h_k) S^k x, for each pair of channels."""
    membership = np.eye(params["kernel"].shape[1])[groups]
    return params["bias"] + sum(
        np.einsum("ib,bco,ij,...jc->...io", membership, taps, np.linalg.matrix_power(shift, k), x)
        for k, taps in enumerate(params["kernel"])
    )


def make_case(groups, channels=1, features=1):
    rng = np.random.default_rng(0)
    params = {"kernel": rng.normal(size=(4, groups, channels, features))}
    return params | {"bias": rng.normal(size=features)}, rng.normal(size=(2, VERTICES, channels))


@pytest.mark.parametrize("shift", ["adjacency", "laplacian"])
@pytest.mark.parametrize("groups, channels, features", [(1, 2, 3), (3, 1, 1), (3, 2, 2)])
def test_output_and_gradients_match_the_dense_formula(shift, groups, channels, features):
    layer = NodeVaryingFilter(features, taps=4, groups=groups, shift=shift)
    (params, x), membership = (
        make_case(groups, channels, features),
        degree_groups(GRAPH.adjacency(), groups),
    )
    matrix = dense_shift(ADJACENCY, shift)
    assert_matches_reference(
        layer, lambda: dense_filter(params, x, matrix, membership), params, x, GRAPH
    )


def test_one_group_is_shift_invariant_and_several_are_not():
    shift = dense_shift(ADJACENCY, "adjacency")
    for groups in (1, 2):
        params, x = make_case(groups)
        layer = NodeVaryingFilter(taps=4, groups=groups, use_bias=False)
        y, of_shifted = layer.apply({"params": params}, np.stack([x, shift @ x]), GRAPH)
        assert np.allclose(of_shifted, shift @ y, atol=1e-4) == (groups == 1)


def test_as_many_groups_as_vertices_is_fully_node_varying():
    (params, x), shift = make_case(VERTICES), dense_shift(ADJACENCY, "adjacency")
    taps = params["kernel"][..., 0, 0]
    matrix = sum(np.diag(h) @ np.linalg.matrix_power(shift, k) for k, h in enumerate(taps))
    y = NodeVaryingFilter(taps=4, groups=VERTICES).apply({"params": params}, x, GRAPH)
    assert_close(y, matrix @ x + params["bias"])


@hypothesis.settings(max_examples=8)
@hypothesis.given(st.lists(st.integers(0, 4), min_size=VERTICES, max_size=VERTICES))
def test_groups_of_the_users_own(groups):
    params, x = make_case(max(groups) + 1)
    y = NodeVaryingFilter(taps=4, groups=groups).apply({"params": params}, x, GRAPH)
    assert_close(y, dense_filter(params, x, dense_shift(ADJACENCY, "adjacency"), groups))


def test_a_prepared_graph_needs_no_call_to_the_host_and_no_matrix_is_formed():
    layer, (params, x) = NodeVaryingFilter(taps=4, groups=3), make_case(3)
    arguments = {"params": params}, x, layer.prepare(GRAPH)
    program = str(jax.make_jaxpr(layer.apply)(*arguments))
    assert "callback" not in program and f"{VERTICES},{VERTICES}]" not in program
    assert_close(jax.jit(layer.apply)(*arguments), layer.apply({"params": params}, x, GRAPH))


def test_a_graph_whose_weights_have_changed_can_be_prepared_again():
    prepare = NodeVaryingFilter().prepare
    before = prepare(GRAPH)
    after = prepare(before._replace(edges=GRAPH.edges._replace(weights=2 * GRAPH.edges.weights)))
    assert_close(after.cache["radius"], 2 * before.cache["radius"])


def test_each_graph_of_a_stack_has_its_own_scale_and_groups():
    layer, (params, x) = NodeVaryingFilter(taps=4, groups=3), make_case(3)
    small = Graph.from_adjacency(5 * ADJACENCY[:6, :6])
    y = jax.jit(layer.apply)({"params": params}, x, Graph.stack([small, GRAPH]))
    assert_close(y[0, :6], layer.apply({"params": params}, x[0, :6], small))
    assert_close(y[1], layer.apply({"params": params}, x[1], GRAPH))


@pytest.mark.parametrize("shift", ["adjacency", "laplacian"])
def test_the_output_starts_near_unit_scale_at_any_length(shift):
    x = np.random.default_rng(0).normal(size=(16, 64, 8))
    for taps in (2, 16):
        layer = NodeVaryingFilter(8, taps=taps, groups=4, shift=shift)
        assert 0.2 < layer.init_with_output(KEY, x, Graph.grid((8, 8)))[0].std() < 2


@pytest.mark.parametrize(
    "options, message",
    [
        ({"taps": 0}, "taps must be"),
        ({"groups": 21}, "groups must be a whole number from 1 to 20; got 21"),
        ({"groups": [0, 1]}, "for each of the 20 vertices"),
        ({"groups": [-1] * 20}, "from 0 to 19"),
        ({"shift": "random walk"}, "shift must be one of adjacency, laplacian"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        NodeVaryingFilter(**options).init(KEY, np.ones((VERTICES, 1)), GRAPH)
