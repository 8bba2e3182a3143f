import numpy as np
import pytest
import scipy.sparse

import sacnn
from sacnn.graph import spectrum

POINTS = np.random.default_rng(0).normal(size=(250, 3))
NEAREST = sacnn.nearest_neighbours(POINTS, 5)


@pytest.mark.parametrize("dense_limit", [0, 1000])
def test_the_basis_is_the_laplacians_smoothest_even_if_eigenvalues_repeat(dense_limit, monkeypatch):
    monkeypatch.setattr(spectrum, "_MAX_DENSE_BASIS", dense_limit)
    copies = scipy.sparse.block_diag([NEAREST, NEAREST, [[0]], [[0, 1], [1, 0]]], "csr")
    adjacency = np.maximum(copies.toarray(), copies.toarray().T)
    degrees = np.maximum(adjacency.sum(0), 1e-9)
    laplacian = np.eye(len(degrees)) - adjacency / np.sqrt(np.outer(degrees, degrees))
    basis = spectrum.laplacian_basis(scipy.sparse.csr_array(copies), 11)
    np.testing.assert_allclose(basis.T @ basis, np.eye(11), atol=1e-6)
    smallest = np.linalg.eigvalsh(laplacian)[:11]
    np.testing.assert_allclose(laplacian @ basis, basis * smallest, atol=1e-5)


def test_many_components_are_not_each_solved(monkeypatch):
    """One search of all the vertices for each would take time as their number squared."""
    sizes, largest = [], spectrum._largest
    monkeypatch.setattr(spectrum, "_largest", lambda m, n: sizes.append(n) or largest(m, n))
    lone_then_pairs = np.pad(np.kron(np.eye(50), [[0, 1], [1, 0]]), (50, 0))
    basis = spectrum.laplacian_basis(scipy.sparse.csr_array(lone_then_pairs), 3)
    assert np.argwhere(basis).tolist() == [[50 + n, n // 2] for n in range(6)]
    assert len(sizes) <= 6


@pytest.mark.parametrize("size", [201, 500], ids=["Arnoldi goes astray", "Arnoldi never ends"])
def test_the_radius_of_a_one_way_ring_is_its_weights_geometric_mean(size):
    weights, vertices = np.random.default_rng(0).uniform(0.5, 1, size), np.arange(size)
    ring = scipy.sparse.csr_array((weights, (vertices, np.roll(vertices, -1))))
    assert spectrum.spectral_radius(ring) == pytest.approx(np.exp(np.log(weights).mean()), 1e-5)


@pytest.mark.parametrize("size", [30, 250])
@pytest.mark.parametrize("directed", [False, True])
def test_the_radius_matches_dense_numpy(size, directed):
    adjacency = sacnn.nearest_neighbours(POINTS[:size], 5)
    adjacency = adjacency if directed else adjacency + adjacency.T
    expected = np.abs(np.linalg.eigvals(adjacency.toarray())).max()
    assert spectrum.spectral_radius(adjacency) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("offsets, expected", [([1], 3), ([1, -999], 3), ([1, -1], 6), ([], 1)])
def test_the_radius_of_a_one_way_path_a_cycle_a_path_and_no_edges(offsets, expected):
    adjacency = 3 * sum((np.eye(1000, k=k) for k in offsets), np.zeros((1000, 1000)))
    radius = spectrum.spectral_radius(scipy.sparse.csr_array(adjacency))
    assert radius == pytest.approx(expected, rel=1e-4)
