import tracemalloc

import numpy as np
import pytest
import scipy.sparse

from sacnn import Graph, coarsen, nearest_neighbours, skeleton
from sacnn.errors import InputError
from sacnn.graph import edges

VERTICES, EDGES = "vertices, and the limit is 20,000,000", "edges, and the limit is 400,000,000"


def many(*shape):
    """An array that takes no memory."""
    return np.broadcast_to(True, shape)


def edgeless(vertices):
    return Graph.from_edges([], [], vertices, self_loops=False)


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda: Graph.from_edges([], [], 20_000_001), "from 1 to 20,000,000"),
        (lambda: Graph.from_edges(many(10**12), many(10**12), 2), EDGES),
        (lambda: Graph.from_edges(range(10**12), range(10**12), 2), EDGES),
        (lambda: Graph.from_adjacency(scipy.sparse.coo_array((10**12, 10**12))), VERTICES),
        (lambda: Graph.from_adjacency(many(20_001, 20_001)), EDGES),
        (lambda: Graph.grid(np.int32([2**16, 2**16])), VERTICES),
        (lambda: Graph.grid((4000, 4000), 21), EDGES),
        (lambda: Graph.grid((2, 2), 10**6), "taps, and the limit is 4,096"),
        (lambda: Graph.stack([Graph.grid((100, 100))] * 10**4), EDGES),
        (lambda: Graph.stack([edgeless(200_000), *[edgeless(1)] * 2000]), EDGES),
        (lambda: nearest_neighbours(many(10**12, 3), 1), VERTICES),
        (lambda: nearest_neighbours(many(10**6, 3), 10**6), EDGES),
        (lambda: skeleton(np.ones((25, 25)), 10**6), VERTICES),
        (lambda: skeleton(np.ones((100, 100)), 10**5), EDGES),
        (lambda: coarsen(edgeless(1), 10**9), "levels must be a whole number from 0 to 64"),
    ],
)
def test_past_a_limit_nothing_large_is_made(build, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            build()
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_a_graph_at_the_limit_is_built_and_its_added_loops_do_not_count(monkeypatch):
    monkeypatch.setattr(edges, "MAX_VERTICES", 3)
    monkeypatch.setattr(edges, "MAX_EDGES", 6)
    graph = Graph.from_adjacency(1 - np.eye(3))
    assert graph.num_edges == 9
    with pytest.raises(InputError, match="has 9 edges"):
        Graph.from_adjacency(np.ones((3, 3)))
    with pytest.raises(InputError, match="Pooling with 8 pairings"):
        coarsen(graph, 1, pairings=8)
