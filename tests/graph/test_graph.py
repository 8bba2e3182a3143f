import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest
import scipy.sparse

from sacnn import Graph
from sacnn.errors import InputError


def pairs(graph):
    return list(zip(graph.edges.senders.tolist(), graph.edges.receivers.tolist(), strict=True))


def test_only_missing_loops_are_added_and_marked():
    graph = Graph.from_edges([0, 1], [1, 1], 3, [2, 5], [-0.5, 0.5], features=[[7], [8]])
    assert pairs(graph) == [(0, 1), (1, 1), (0, 0), (2, 2)]
    assert graph.edges.added.tolist() == [False, False, True, True]
    assert graph.edges.weights.tolist() == [2, 5, 1, 1]
    assert graph.edges.relations.tolist() == [-0.5, 0.5, 1, 1]
    assert graph.edges.features.tolist() == [[7], [8], [0], [0]]


@pytest.mark.parametrize("break_ties, slots", [(False, [4, 2, 1, 2, 0]), (True, [4, 3, 1, 2, 0])])
def test_slots_follow_falling_weight(break_ties, slots):
    graph = Graph.from_edges([1, 4, 3, 2, 0], [0] * 5, 5, [1, 2, 3, 2, 0], break_ties=break_ties)
    assert graph.edges.slots[:5].tolist() == slots


@pytest.mark.parametrize("form", [list, np.array, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_an_adjacency_row_is_the_sender(form):
    graph = Graph.from_adjacency(form([[0, 4, 0], [0, 0, 0], [3, 0, 0]]), self_loops=False)
    weights = dict(zip(pairs(graph), graph.edges.weights.tolist(), strict=True))
    assert weights == {(0, 1): 4, (2, 0): 3}


def test_a_stored_zero_is_not_an_edge():
    matrix = scipy.sparse.coo_array(([0.0, 1.0], ([0, 1], [1, 0])), shape=(2, 2))
    assert pairs(Graph.from_adjacency(matrix, self_loops=False)) == [(1, 0)]


def test_grid_slots_keep_their_place_at_the_border():
    edges = Graph.grid((3, 3), (3, 3)).edges
    corner = edges.receivers == 0
    assert edges.senders[corner].tolist() == [0, 1, 3, 4]
    assert edges.slots[corner].tolist() == [4, 5, 7, 8]
    assert edges.features[corner].tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


@hypothesis.given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=60))
def test_both_tables_hold_each_edge_once(edges):
    graph = Graph.from_edges(*np.reshape(edges, (-1, 2)).T, 8, self_loops=False)
    incoming, outgoing = jax.device_get(graph.tables)
    rows, columns = np.nonzero(incoming.indices >= 0)
    assert sorted(
        zip(incoming.indices[rows, columns], np.r_[:8, incoming.hubs][rows], strict=True)
    ) == sorted(edges)
    rows, columns = np.nonzero(outgoing.indices >= 0)
    cells = outgoing.indices[rows, columns]
    assert sorted(cells) == np.flatnonzero(incoming.indices >= 0).tolist()
    assert (incoming.indices.flat[cells] == np.r_[:8, outgoing.hubs][rows]).all()


def test_a_hub_takes_memory_in_proportion_to_the_edges():
    spokes = np.arange(1, 20_000)
    graph = Graph.from_edges(np.r_[spokes, 0 * spokes], np.r_[0 * spokes, spokes], 20_000)
    assert all(table.indices.size < 3 * graph.num_edges for table in graph.tables)


def test_edgeless_vertices_do_not_get_the_wide_rows_of_a_hub():
    graph = Graph.from_edges(range(128), [0] * 128, 20_000, self_loops=False)
    assert all(table.indices.size < 2 * 20_000 for table in graph.tables)


def test_a_lone_graph_is_not_padding_and_a_filler_is():
    """Padding is marked by vertex, so a filler is a graph with none that is real."""
    pair = Graph.from_edges([0, 1], [1, 0], 2)
    filler = Graph.from_edges([], [], 1, self_loops=False)._replace(vertex_mask=np.zeros(1, bool))
    assert Graph.stack([pair]).vertex_mask.any(-1).tolist() == [True]
    assert Graph.stack([pair, filler]).vertex_mask.any(-1).tolist() == [True, False]
    assert Graph.stack([pair, filler]).num_vertices.tolist() == [2, 0]


def test_a_negative_correlation_is_refused_as_a_weight_by_name():
    correlations = np.corrcoef([[0, 0, 0, 1, 1], [0, 1, 1, 0, 0]])
    with pytest.raises(InputError, match=r"not be negative; the edge from 0 to 1 has -0\.66666"):
        Graph.from_adjacency(correlations)


def test_a_stack_masks_padding_and_nothing_else():
    pair, triangle = Graph.from_edges([0], [1], 2), Graph.from_adjacency(np.ones((3, 3)))
    assert Graph.stack([pair]).vertex_mask.tolist() == [[True, True]]
    stack = Graph.stack([pair, triangle])
    assert stack.vertex_mask.tolist() == [[True, True, False], [True, True, True]]
    vertices, edges = jax.jit(lambda graph: (graph.num_vertices, graph.num_edges))(stack)
    assert (vertices.tolist(), edges.tolist()) == ([2, 3], [3, 9])


def test_a_graph_taken_from_a_stack_can_be_stacked_again():
    stack = Graph.stack([Graph.from_edges([0], [1], 2), Graph.from_adjacency(np.ones((3, 3)))])
    again = Graph.stack([jax.tree.map(lambda leaf, i=i: leaf[i], stack) for i in range(2)])
    jax.tree.map(np.testing.assert_array_equal, again, stack)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"senders": [0, 2]}, "senders must be vertex indices from 0 to 1; edge 1 has 2"),
        ({"receivers": [-1, 0]}, "receivers must be vertex indices"),
        ({"senders": [0.5, 1]}, "senders must be vertex indices"),
        ({"senders": ["a", "b"]}, "senders must be real numbers"),
        ({"senders": [False, True]}, "senders must be vertex indices; got booleans"),
        ({"senders": [[0, 1], [1, 0]]}, r"senders must be \[edges\]; got shape \(2, 2\)"),
        ({"receivers": [0]}, r"receivers must have shape \(2,\)"),
        ({"weights": [1, -2 / 3]}, "weights must not be negative; the edge from 1 to 0 has -0.66"),
        ({"weights": [np.nan, 1]}, "weights must be finite"),
        ({"relations": [0, 1.5]}, r"relations must be in \[-1, 1\]"),
        ({"features": [1, 2]}, "features must have shape"),
        ({"features": [[1], [2, 3]]}, "features must be one array; got rows of unequal length"),
        ({"num_vertices": 0}, "num_vertices must be"),
        ({"num_vertices": 2.0}, "num_vertices must be a whole number"),
    ],
)
def test_bad_edges_are_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        Graph.from_edges(**{"senders": [0, 1], "receivers": [1, 0], "num_vertices": 2, **changes})


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda: Graph.from_adjacency(np.ones((2, 3))), "square"),
        (lambda: Graph.from_adjacency([[0, np.nan], [0, 0]]), "finite"),
        (lambda: Graph.grid((3, 3), (3,)), "kernel_size must have one size for each of 2 axes"),
        (lambda: Graph.from_adjacency(np.ones((0, 0))), "not empty"),
        (lambda: Graph.from_adjacency(None), "must be real numbers.*got NoneType"),
        (lambda: jax.jit(Graph.from_adjacency)(np.eye(2)), "Build a graph outside jit"),
        (lambda: Graph.grid((3.0, 3.0)), "Each size in shape must be a whole number"),
        (lambda: Graph.stack([Graph.grid((2,))]).adjacency(), "not a stack"),
        (lambda: Graph.stack([]), "one or more"),
        (lambda: Graph.stack(Graph.grid((2,), np.int64(3))), "a list of"),
        (lambda: Graph.stack([Graph.grid((2,)), Graph.from_edges([], [], 1)]), "edge features"),
    ],
)
def test_other_mistakes_are_refused_by_name(build, message):
    with pytest.raises(InputError, match=message):
        build()
