import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist

import sacnn
from sacnn.errors import InputError

POINTS = np.random.default_rng(0).normal(size=(30, 6))


@pytest.mark.parametrize(
    "metric, distances",
    [
        ("euclidean", cdist(POINTS, POINTS)),
        ("cosine", cdist(POINTS, POINTS, "cosine")),
        ("correlation", -abs(np.corrcoef(POINTS))),
    ],
)
def test_each_vertex_hears_its_nearest_and_the_nearest_weighs_most(metric, distances):
    matrix = sacnn.nearest_neighbours(POINTS, 4, metric).toarray()
    assert ((matrix > 0).sum(0) == 4).all()
    np.testing.assert_array_equal(np.argsort(-matrix, 0)[:4], np.argsort(distances, 0)[1:5])


def test_a_correlation_weighs_its_absolute_value_and_a_constant_has_none():
    matrix = sacnn.nearest_neighbours([[1, 2, 3], [0.1] * 3, [3, 1, 2]], 5, "correlation")
    np.testing.assert_allclose(matrix.toarray(), [[0, 0, 0.5], [0, 0, 0], [0.5, 0, 0]])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_copies_of_a_point_and_a_lone_point(metric):
    matrix = sacnn.nearest_neighbours([[1, 2]] * 9, 2, metric).toarray()
    assert ((matrix > 0).sum(0) == 2).all() and not matrix.diagonal().any()
    assert sacnn.nearest_neighbours([[0, 0]], 2, metric).nnz == 0


def test_50000_vertices_need_no_square_matrix():
    points = np.random.default_rng(0).normal(size=(50_000, 3))
    tracemalloc.start()
    matrix = sacnn.nearest_neighbours(points, 4, "cosine")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matrix.nnz == 200_000 and peak < 200e6
    nearest = np.argsort(cdist(points[:5], points, "cosine"))[:, 1:5]
    np.testing.assert_array_equal(np.argsort(-matrix[:, :5].toarray().T)[:, :4], nearest)


def test_a_skeleton_has_bones_within_frames_and_joints_across_them():
    expected = [[0, 1, 8, 0], [1, 0, 0, 8], [8, 0, 0, 1], [0, 8, 1, 0]]
    assert sacnn.skeleton([[0, 1], [1, 0]], 2).toarray().tolist() == expected
    assert sacnn.skeleton([[0, 1], [1, 0]], 1).toarray().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (([[0], [np.nan]], 1), "point 1"),
        (([[0], [1e200]], 1), "finite in float32; point 1"),
        (([1, 2], 1), "shape"),
        ((scipy.sparse.csr_array(POINTS), 1), "got csr_array"),
        ((POINTS, 0), "k must"),
        ((POINTS, 2.5), "k must be a whole number"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        sacnn.nearest_neighbours(*arguments)


@pytest.mark.parametrize(
    "bones, frames, message",
    [
        ([(0, 1), (1, 2), (2, 3)], 2, "bones must be square"),
        ([[0, -1], [-1, 0]], 2, "bones must be finite and not negative"),
        ([[0, 1], [1, 0]], 0, "frames must be"),
    ],
)
def test_a_mistaken_skeleton_is_refused(bones, frames, message):
    with pytest.raises(InputError, match=message):
        sacnn.skeleton(bones, frames)
