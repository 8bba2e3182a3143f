import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
import scipy.sparse

from sacnn.graph.groups import degree_groups


def groups(edges, vertices, count):
    senders, receivers, weights = np.reshape(edges, (-1, 3)).T
    ends = senders.astype(int), receivers.astype(int)
    return degree_groups(scipy.sparse.csr_array((weights * 1.0, ends), (vertices,) * 2), count)


# Vertex 1 has the highest degree, and vertex 0 the next.
HUBS = [(0, 2, 10), (0, 3, 10), (1, 4, 15), (1, 5, 15)]


@pytest.mark.parametrize(
    "edges, expected",
    [
        pytest.param([(6, 0, 2), (6, 1, 1)], 0, id="the heaviest edge"),
        pytest.param([(0, 6, 2), (6, 1, 1)], 0, id="either way round"),
        pytest.param([(6, 0, 1), (6, 1, 1)], 1, id="equal edges: the higher degree"),
        pytest.param([(6, 0, 0.01), (6, 4, 3)], 0, id="a light edge beats two hops"),
        pytest.param([(6, 2, 0.1), (6, 7, 3), (7, 4, 3)], 0, id="the fewest hops, not weight"),
        pytest.param([(6, 2, 3), (6, 4, 1)], 1, id="equal hops: the higher degree"),
        pytest.param([(6, 7, 1)], 1, id="no path: the first leader"),
        pytest.param([(6, 6, 99)], 1, id="a loop makes no leader"),
    ],
)
def test_whom_a_vertex_joins(edges, expected):
    assert groups(HUBS + edges, 8, 2)[:7].tolist() == [0, 1, 0, 0, 1, 1, expected]


def test_equal_degrees_go_by_index_and_a_leader_keeps_its_own_group():
    ring = [(n, (n + 1) % 6, 1) for n in range(6)]
    assert groups(ring, 6, 2).tolist() == [0, 1, 1, 1, 0, 0]
    assert groups(ring, 6, 6).tolist() == list(range(6))
    assert groups([], 3, 2).tolist() == [0, 1, 0]


@hypothesis.given(st.integers(0, 2**32 - 1), st.integers(1, 12))
def test_the_rule_as_plain_loops(seed, count):
    rng = np.random.default_rng(seed)
    directed = rng.integers(1, 3, (12, 12)) * (rng.random((12, 12)) < 0.1) * 1.0
    weights = np.maximum(directed, directed.T) * (1 - np.eye(12))
    leaders = sorted(range(12), key=lambda v: -weights[v].sum())[:count]
    reached = [np.linalg.matrix_power(weights + np.eye(12), hops) > 0 for hops in range(12)]
    hops = 12 - np.sum(reached, 0)
    expected = [
        v if v in leaders else min(leaders, key=lambda lead: (-weights[v, lead], hops[v, lead]))
        for v in range(12)
    ]
    found = degree_groups(scipy.sparse.csr_array(directed), count)
    assert np.sort(leaders)[found].tolist() == expected
