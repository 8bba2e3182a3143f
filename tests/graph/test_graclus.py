import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest

from sacnn import Graph, Pyramid, coarsen
from sacnn.errors import InputError
from sacnn.graph.graclus import coarsen_matrices


def undirected(pairs, vertices, weights=None):
    one, other = np.reshape(pairs, (-1, 2)).T
    both = None if weights is None else [*weights, *weights]
    return Graph.from_edges([*one, *other], [*other, *one], vertices, both)


@pytest.mark.parametrize("seed", range(20))
def test_a_disconnected_graph_coarsens_alike_however_it_is_numbered(seed):
    """Coarsening draws nothing at random, so the seed numbers the vertices instead."""
    new = np.random.default_rng(seed).permutation(5)
    (clusters,) = coarsen(undirected(new[[0, 1, 2, 3]], 5), levels=1).clusters
    old = np.append(new.argsort(), -1)[np.asarray(clusters)]
    assert sorted(map(sorted, old.tolist())) == [[-1, 4], [0, 1], [2, 3]]


def test_components_and_an_isolated_vertex():
    pyramid = coarsen(undirected([(0, 1), (2, 3)], 5), levels=2)
    assert pyramid.clusters[0].tolist() == [[0, 1], [2, 3], [4, -1]]
    assert pyramid.clusters[1].tolist() == [[0, -1], [1, -1], [2, -1]]


def test_the_normalised_cut_decides_and_not_the_weight_alone():
    """The middle edge scores 3 (1/5 + 1/5) = 1.2, and each end 2 (1/2 + 1/5) = 1.4."""
    pyramid = coarsen(undirected([(0, 1), (1, 2), (2, 3)], 4, [2, 3, 2]), 1)
    assert pyramid.clusters[0].tolist() == [[0, 1], [2, 3]]
    assert pyramid.graphs[1].adjacency().toarray().tolist() == [[0, 3], [3, 0]]


def test_a_long_path_is_paired_in_order_of_index():
    pyramid = coarsen(undirected([(n, n + 1) for n in range(9999)], 10_000), 1)
    assert pyramid.clusters[0].ravel().tolist() == list(range(10_000))


def test_a_hub_gains_no_fillers_from_level_to_level():
    pyramid = coarsen(undirected([(0, leaf) for leaf in range(1, 50)], 50), 5)
    assert [len(graph.vertex_mask) for graph in pyramid.graphs] == [50, 49, 48, 47, 46, 45]


@hypothesis.given(
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.integers(0, 3)), max_size=40),
    st.integers(1, 3),
)
def test_clusters_partition_any_directed_graph_and_keep_the_weight_between_them(edges, pairings):
    senders, receivers, weights = np.reshape(edges, (-1, 3)).T
    pyramid = coarsen(Graph.from_edges(senders, receivers, 12, weights), 2, pairings)
    for level, clusters in enumerate(map(np.asarray, pyramid.clusters)):
        fine, coarse = (graph.adjacency().toarray() for graph in pyramid.graphs[level : level + 2])
        assert sorted(clusters[clusters >= 0]) == list(range(len(fine)))
        members = (clusters[:, :, None] == np.arange(len(fine))).sum(1)
        np.testing.assert_array_equal(
            coarse, members @ fine @ members.T * (1 - np.eye(len(coarse)))
        )
        if pairings == 1:
            alone = clusters[clusters[:, 1] < 0, 0]
            assert not (fine - np.diag(fine.diagonal()))[np.ix_(alone, alone)].any()
            assert all((fine + fine.T)[i, j] for i, j in clusters if j >= 0)


def test_a_stack_built_on_the_host_is_the_stack_of_each_pyramid():
    matrices = [np.random.default_rng(size).integers(3, size=(size, size)) for size in (1, 7, 4)]
    one_by_one = Pyramid.stack([coarsen(Graph.from_adjacency(m), 2) for m in matrices])
    jax.tree.map(np.testing.assert_array_equal, coarsen_matrices(matrices, 2, 1), one_by_one)


def test_mistakes_are_named():
    graph = undirected([(0, 1)], 2)
    with pytest.raises(InputError, match="one Graph"):
        coarsen(Graph.stack([graph]), 1)
    with pytest.raises(InputError, match="levels must be a whole number"):
        coarsen(graph, 1.5)
    with pytest.raises(InputError, match="one or more pyramids"):
        Pyramid.stack([graph])
    with pytest.raises(InputError, match="equally many"):
        Pyramid.stack([coarsen(graph, 1), coarsen(graph, 2)])
